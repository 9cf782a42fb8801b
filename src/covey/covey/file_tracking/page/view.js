// A canvas for each method. All show the same frame and the same place.

const { methods, inImage, stride, frames } = JSON.parse(document.getElementById("data").textContent);
const [slider, play, clock] = ["slider", "play", "clock"].map((id) => document.getElementById(id));
const TRAIL_FRAMES = 30, MAX_LABELS = 150, SIGMAS_95 = 2.448, UP = inImage ? 1 : -1;
const isBox = (mark) => mark.length === 4;
const middle = (mark) => (isBox(mark) ? [mark[0] + mark[2] / 2, mark[1] + mark[3] / 2] : mark);
let centre = [0, 0], scale = 1, timer = null;

const panels = methods.map((method) => {
  const card = document.getElementById("panels").appendChild(document.createElement("section"));
  card.className = "card";
  card.innerHTML = "<h2><span></span> <small></small></h2><canvas></canvas>";
  card.querySelector("span").textContent = method;
  return { canvas: card.querySelector("canvas"), caption: card.querySelector("small") };
});

// Ids are numbered in order of appearance, so that neighbours get distant hues.
const hues = methods.map((_, m) => {
  const ranks = new Map();
  for (const frame of frames) for (const id of frame.ids[m]) if (!ranks.has(id)) ranks.set(id, ranks.size);
  return ranks;
});

function fit() {
  const low = [Infinity, Infinity], high = [-Infinity, -Infinity], { clientWidth, clientHeight } = panels[0].canvas;
  for (const frame of frames) {
    for (const mark of [frame.detections, ...frame.tracks].flat()) {
      for (const axis of [0, 1]) {
        low[axis] = Math.min(low[axis], mark[axis]);
        high[axis] = Math.max(high[axis], mark[axis] + (isBox(mark) ? mark[axis + 2] : 0));
      }
    }
  }
  if (low[0] > high[0]) return;
  centre = [(low[0] + high[0]) / 2, (low[1] + high[1]) / 2];
  scale = 0.94 * Math.min(clientWidth / (high[0] - low[0] || 1), clientHeight / (high[1] - low[1] || 1));
}

function drawPanel({ canvas, caption }, m, now) {
  const pen = canvas.getContext("2d"), { clientWidth: width, clientHeight: height } = canvas, frame = frames[now];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  const pixel = ([x, y]) => [width / 2 + (x - centre[0]) * scale, height / 2 + UP * (y - centre[1]) * scale];
  const inView = (mark) => pixel(middle(mark)).every((at, axis) => at > -50 && at < [width, height][axis] + 50);
  pen.fillStyle = pen.strokeStyle = "#8a96a3";
  for (const mark of frame.detections) {
    const [x, y] = pixel(mark);
    if (isBox(mark)) pen.strokeRect(x, y, mark[2] * scale, mark[3] * scale);
    else pen.fillRect(x - 1.5, y - 1.5, 3, 3);
  }
  const shown = frame.ids[m].map((id, i) => [id, frame.tracks[m][i]]).filter(([, mark]) => inView(mark));
  const trails = new Map(shown.map(([id]) => [id, new Path2D()]));
  for (const past of frames.slice(Math.max(now - TRAIL_FRAMES, 0), now + 1)) {
    past.ids[m].forEach((id, i) => trails.get(id)?.lineTo(...pixel(middle(past.tracks[m][i]))));
  }
  pen.font = "12px system-ui, sans-serif";
  pen.lineWidth = 1.5;
  for (const [id, mark] of shown) {
    const [x, y] = pixel(mark), outline = trails.get(id);
    pen.fillStyle = pen.strokeStyle = `hsl(${hues[m].get(id) * 137.5} 75% 38%)`;
    pen.stroke(outline);
    pen.beginPath();
    if (isBox(mark)) pen.rect(x, y, mark[2] * scale, mark[3] * scale);
    else {
      const [xx, xy, yy] = mark.slice(2), half = Math.hypot((xx - yy) / 2, xy);
      const radii = [half, -half].map((d) => Math.max(SIGMAS_95 * scale * Math.sqrt(Math.max((xx + yy) / 2 + d, 0)), 3));
      pen.ellipse(x, y, ...radii, (UP * Math.atan2(2 * xy, xx - yy)) / 2, 0, 2 * Math.PI);
    }
    pen.stroke();
    if (shown.length <= MAX_LABELS) pen.fillText(id, x + 5, y - 5);
  }
  const bar = 10 ** Math.floor(Math.log10(width / 3 / scale));
  pen.fillStyle = "#1d2733";
  pen.fillRect(10, height - 10, bar * scale, 2);
  pen.fillText(`${+bar.toPrecision(1)} ${inImage ? "px" : "m"}`, 10, height - 15);
  caption.textContent = `${frame.ids[m].length} tracks now, ${hues[m].size} in all`;
}

function draw() {
  if (!frames.length) return;
  const now = slider.valueAsNumber;
  clock.textContent = inImage ? `frame ${frames[now].time}` : `${frames[now].time} s`;
  panels.forEach((panel, m) => drawPanel(panel, m, now));
}

for (const { canvas } of panels) {
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    centre = [centre[0] - event.movementX / scale, centre[1] - (UP * event.movementY) / scale];
    draw();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const next = scale * Math.exp(-event.deltaY / 400), shift = 1 / scale - 1 / next;
    centre[0] += (event.offsetX - canvas.clientWidth / 2) * shift;
    centre[1] += UP * (event.offsetY - canvas.clientHeight / 2) * shift;
    scale = next;
    draw();
  };
  canvas.ondblclick = () => { fit(); draw(); };
}

play.onclick = () => {
  timer = timer ? clearInterval(timer) : setInterval(() => {
    slider.value = (slider.valueAsNumber + 1) % frames.length;
    draw();
  }, 80);
  play.textContent = timer ? "Pause" : "Play";
};
slider.max = Math.max(frames.length - 1, 0);
slider.oninput = onresize = draw;
if (stride > 1) document.getElementById("hint").append(` To keep the page small, it holds one frame in ${stride}.`);
fit();
draw();
