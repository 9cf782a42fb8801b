// Line plots against time, with a cursor that follows the slider.

const PLOT = { width: 340, height: 160, left: 40, right: 10, top: 8, bottom: 20 };

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.textContent = text;
  return made;
}

const swatch = (colour) => element("i", { style: `background: ${colour}` });
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

// The least of 1, 2, 5, 10, 20... that is not below `least`.
function niceStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((digit) => digit * power).find((step) => step >= least);
}

class Plot {
  // Each line is { name, colour, points: [[time, value or null]], dashed }. Values above `most` are cut off.
  constructor(title, lines, endTime, seek, most = Infinity) {
    const values = lines.flatMap((line) => line.points.map(([, value]) => value ?? 0));
    const highest = Math.min(Math.max(1, ...values), most), step = niceStep(Math.max(highest / 5, 1));
    const top = step * Math.ceil(highest / step), span = PLOT.width - PLOT.left - PLOT.right;
    const y = (value) => PLOT.top + (PLOT.height - PLOT.top - PLOT.bottom) * (1 - value / top);
    this.x = (time) => PLOT.left + (span * time) / endTime;

    const svg = shape("svg", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": title });
    for (let value = 0; value <= top; value += step) {
      svg.append(shape("path", { d: `M${PLOT.left} ${y(value)}h${span}`, stroke: "#e6e9ed" }));
      svg.append(shape("text", { x: PLOT.left - 5, y: y(value) + 4, "text-anchor": "end" }, value));
    }
    const timeStep = endTime > 150 ? 60 * niceStep(Math.max(endTime / 360, 1)) : niceStep(Math.max(endTime / 6, 1));
    for (let time = 0; time <= endTime * 0.97; time += timeStep) {
      svg.append(shape("text", { x: this.x(time), y: PLOT.height - 5, "text-anchor": "middle" }, clock(time)));
    }
    for (const { points, colour, dashed } of lines) {
      const d = points.map(([time, value], i) =>
        value === null ? "" : `${i && points[i - 1][1] !== null ? "L" : "M"}${this.x(time)} ${y(value)}`).join("");
      svg.append(shape("path", { d, fill: "none", stroke: colour, "stroke-width": 1.4, "stroke-dasharray": dashed ? "5 4" : "none" }));
    }
    this.cursor = shape("path", { stroke: "#1d2733", opacity: 0.5 });
    svg.append(this.cursor);
    svg.onclick = (event) => {
      const box = svg.getBoundingClientRect();
      seek(((((event.clientX - box.left) / box.width) * PLOT.width - PLOT.left) / span) * endTime);
    };
    const legend = lines.map((line) => element("span", {}, swatch(line.colour), line.name));
    this.card = element("section", { className: "card" },
      element("h2", {}, title), svg, element("div", { className: "legend" }, ...legend));
  }

  showTime(time) {
    this.cursor.setAttribute("d", `M${this.x(time)} ${PLOT.top}V${PLOT.height - PLOT.bottom}`);
  }
}
