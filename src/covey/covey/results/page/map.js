// The map: a canvas in metres east and north, which pans and zooms.

const COLOURS = {
  unsearched: "#eda53b", track: "#c2185b", truth: "#1d2733", find: "#17753c", fence: "#b3261e", work: "#8a96a3",
  report: "#6a4c9c", canal: "#7db9e8", road: "#c3c7cc", runway: "#c3c7cc",
};
const AIRCRAFT_COLOURS = ["#0b62c4", "#00897b", "#7b3fc4", "#8d5524", "#3f51b5", "#0097c7", "#607d00", "#546e7a"];
const TRAIL_S = 90;
const MAX_LABELLED_FINDS = 25;  // more are numbered only when zoomed in

const aircraftColour = (row) => AIRCRAFT_COLOURS[row % AIRCRAFT_COLOURS.length];

function rasterPicture(raster, colourOf) {
  if (!raster.picture) {
    const values = Uint8Array.from(atob(raster.pixels), (character) => character.charCodeAt(0));
    const pixels = new ImageData(raster.columns, values.length / raster.columns);
    values.forEach((value, i) => pixels.data.set(colourOf(value), 4 * i));
    raster.picture = new OffscreenCanvas(pixels.width, pixels.height);
    raster.picture.getContext("2d").putImageData(pixels, 0, 0);
  }
  return raster.picture;
}

class MapView {
  constructor(canvas, run) {
    Object.assign(this, { canvas, run, pen: canvas.getContext("2d"), frame: 0, hidden: new Set() });
    this.fit();
    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointermove = (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) return;
      this.centre = [this.centre[0] - event.movementX / this.scale, this.centre[1] + event.movementY / this.scale];
      this.draw();
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      const east = event.offsetX - canvas.clientWidth / 2, north = canvas.clientHeight / 2 - event.offsetY;
      const scale = Math.min(Math.max(this.scale * Math.exp(-event.deltaY / 400), 1e-3), 30);
      const shift = 1 / this.scale - 1 / scale;
      this.centre = [this.centre[0] + east * shift, this.centre[1] + north * shift];
      this.scale = scale;
      this.draw();
    };
    canvas.ondblclick = () => { this.fit(); this.draw(); };
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  fit() {
    const corners = this.run.fence.flat();
    const [[west, east], [south, north]] = [0, 1].map((axis) =>
      [Math.min, Math.max].map((extreme) => extreme(...corners.map((corner) => corner[axis]))));
    this.centre = [(west + east) / 2, (south + north) / 2];
    this.scale = 0.96 * Math.min(this.canvas.clientWidth / (east - west), this.canvas.clientHeight / (north - south));
  }

  pixel([east, north]) {
    return [
      this.canvas.clientWidth / 2 + (east - this.centre[0]) * this.scale,
      this.canvas.clientHeight / 2 - (north - this.centre[1]) * this.scale,
    ];
  }

  draw() {
    const { canvas, pen, run } = this, frame = run.frames[this.frame], shows = (layer) => !this.hidden.has(layer);
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "600 12px system-ui, sans-serif";
    pen.fillStyle = "#f0f4ef";
    pen.fillRect(0, 0, canvas.clientWidth, canvas.clientHeight);
    pen.save();
    pen.clip(new Path2D(run.fence.map((ring) => `M${ring.map((corner) => this.pixel(corner)).join("L")}Z`).join("")));
    this.raster(run.terrain, (height) => [70, 105, 70, 0.25 * height]);
    pen.restore();
    const searchMap = run.maps.findLast((each) => each.time <= frame?.time) ?? run.maps[0];
    if (searchMap && shows("unsearched")) this.raster(searchMap, (share) => [237, 165, 59, 0.65 * share]);
    if (shows("truth")) {
      run.strips.forEach(({ kind, width, points }) => this.line(points, COLOURS[kind], { width: Math.max(width * this.scale, 3) }));
    }
    run.area.forEach((ring) => this.line(ring, "#5c6977", { closed: true }));
    run.fence.forEach((ring) => this.line(ring, COLOURS.fence, { closed: true, dash: [7, 5] }));
    run.work.forEach((points) => (points.length > 1 ? this.line(points, COLOURS.work) : this.dot(points[0], 3, COLOURS.work)));
    run.homes.forEach((home, row) => this.dot(home, 4, aircraftColour(row), "#fff"));
    if (shows("places")) run.places.forEach((place) => this.figure(place, place.name, "#5c6977"));
    if (frame) {
      const standing = run.reports.filter((each) => each.time <= frame.time && frame.time < (each.withdrawn ?? Infinity));
      if (shows("places")) standing.forEach((report) => this.figure(report, `report ${report.number}`, COLOURS.report));
      frame.obstacles.forEach((circle) => this.dot(circle, Math.max(circle[2] * this.scale, 2), COLOURS.fence, `${COLOURS.fence}99`));
      if (shows("footprints")) frame.footprints.forEach((corners, row) => corners && this.footprint(corners, frame, row));
      if (shows("tracks")) frame.tracks.forEach((track) => this.track(track));
      if (shows("truth")) frame.objects.forEach((object) => this.dot(object, 2.2, COLOURS.truth, COLOURS.truth));
      if (shows("finds")) run.finds.forEach((find, row) => find.time <= frame.time && this.find(find, row, frame));
      if (shows("aircraft")) frame.slots.forEach((slot) => this.dot(slot, 11, COLOURS.work));
      if (shows("aircraft")) run.aircraft.forEach((id, row) => this.aircraft(id, row, frame));
    }
    this.scaleBar();
  }

  raster(raster, colourOf) {
    const picture = rasterPicture(raster, colourOf), size = raster.cell * this.scale;
    this.pen.save();
    this.pen.transform(size, 0, 0, -size, ...this.pixel(raster.corner));
    this.pen.drawImage(picture, 0, 0);
    this.pen.restore();
  }

  line(points, colour, { closed = false, dash = [], width = 1.2, fill = null } = {}) {
    const { pen } = this;
    pen.beginPath();
    points.forEach((point) => pen.lineTo(...this.pixel(point)));
    if (closed) pen.closePath();
    pen.setLineDash(dash);
    this.paint(colour, fill, width);
    pen.setLineDash([]);
  }

  dot(point, radius, colour, fill) {
    this.pen.beginPath();
    this.pen.arc(...this.pixel(point), radius, 0, 2 * Math.PI);
    this.paint(colour, fill, 1.2);
  }

  paint(colour, fill, width) {
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: width });
    if (fill) {
      this.pen.fillStyle = fill;
      this.pen.fill();
    }
    this.pen.stroke();
  }

  label(text, point, colour, [right, down]) {
    const [x, y] = this.pixel(point);
    Object.assign(this.pen, { strokeStyle: "#fff", fillStyle: colour, lineWidth: 3, lineJoin: "round" });
    this.pen.strokeText(text, x + right, y + down);
    this.pen.fillText(text, x + right, y + down);
  }

  figure({ parts, closed, reach = 0 }, name, colour) {
    for (const points of parts) {
      if (points.length > 1) this.line(points, colour, { closed, dash: [3, 3] });
      else this.dot(points[0], Math.max(reach * this.scale, 3), colour, `${colour}1f`);
    }
    if (parts.length) this.label(name, parts[0][0], colour, [6, -6]);
  }

  footprint(corners, frame, row) {
    const colour = aircraftColour(row), aircraft = frame.aircraft[row];
    this.line(corners, colour, { closed: true, fill: `${colour}26`, width: 1 });
    if (aircraft[0] !== null) this.line([corners[2], aircraft, corners[3]], `${colour}66`, { width: 0.7 });
    const aim = frame.looks[row]?.[2];
    if (aim) this.label("+", aim, colour, [-4, 4]);
  }

  track([east, north, first, second, angleDeg]) {
    const radii = [first, second].map((metres) => Math.max(metres * this.scale, 5));
    this.pen.beginPath();
    this.pen.ellipse(...this.pixel([east, north]), ...radii, (-angleDeg * Math.PI) / 180, 0, 2 * Math.PI);
    this.paint(COLOURS.track, `${COLOURS.track}1f`, 1.4);
  }

  // Where the ground station then placed it.
  find(find, row, frame) {
    const at = (find.trail.findLast(([time]) => time <= frame.time) ?? find.trail[0]).slice(1);
    const [east, north] = at, size = 9 / this.scale, colour = find.real ? COLOURS.find : COLOURS.fence;
    const diamond = [[east - size, north], [east, north + size], [east + size, north], [east, north - size]];
    this.line(diamond, colour, { closed: true, width: 1.5 });
    if (this.run.finds.length <= MAX_LABELLED_FINDS || this.scale > 0.4) this.label(row + 1, at, colour, [10, -6]);
  }

  aircraft(id, row, frame) {
    const here = frame.aircraft[row], colour = aircraftColour(row), { pen } = this;
    if (here[0] === null) return;
    const recent = this.run.frames.filter((each) => each.time <= frame.time && each.time > frame.time - TRAIL_S);
    const trail = recent.map((each) => each.aircraft[row]).filter((point) => point[0] !== null);
    this.line(trail, `${colour}aa`, { width: 1.6 });
    const before = trail.at(-2) ?? [here[0], here[1] - 1];
    pen.save();
    pen.translate(...this.pixel(here));
    pen.rotate(-Math.atan2(here[1] - before[1], here[0] - before[0]));
    pen.fillStyle = colour;
    pen.fill(new Path2D("M10 0L-7 7L-3 0L-7 -7Z"));
    pen.restore();
    this.label(`uav${id}`, here, colour, [11, 16]);
  }

  scaleBar() {
    const metres = niceStep(90 / this.scale);
    const west = this.centre[0] - (this.canvas.clientWidth / 2 - 12) / this.scale;
    const south = this.centre[1] - (this.canvas.clientHeight / 2 - 12) / this.scale;
    this.line([[west, south], [west + metres, south]], COLOURS.truth, { width: 2 });
    this.label(`${metres} m, north up`, [west, south], COLOURS.truth, [0, -6]);
  }
}
