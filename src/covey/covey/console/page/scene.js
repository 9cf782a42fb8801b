// What the map shows, from the ground up.

import { ageS, isOld, state, ui } from "./api.js";
import { ago, colourOf, percent } from "./dom.js";
import { clear, drawLayer, drawTiles, hooks, pen, pixelsPerM, size, toScreen } from "./map.js";

const INK = "#101820", RED = "#c8140c", PINK = "#d4005f", GREY = "#66717d";
const FOOTPRINT_S = 5, FRESH_S = 15, LEAD_S = 10;
const FONT = "700 13px system-ui", LINE_PX = 16;
export const SIGMAS_95 = 2.45;
export const LAYERS = {
  base_map: "Base map", online: "Online tiles", terrain: "Shaded terrain", likely: "Likely ground (orange)",
  seen: "Ground seen (green)", tasks: "Tasks and routes", footprints: "Footprints", tracks: "Tracks",
};
export const hidden = new Set(["online"]);
const LOOKS = {
  none: { stroke: GREY, width: 1.5, dash: [3, 4] },
  place: { stroke: GREY, width: 2 },
  segment: { stroke: INK, width: 2 },
  fence: { stroke: RED, width: 2, dash: [9, 5] },
  keep_out: { stroke: RED, width: 2, fill: "#c8140c33" },
};
const VERDICT_COLOURS = { unjudged: "#ffd24d", look_again: "#ffd24d", confirmed: PINK, rejected: "#c5cbd2" };

export const isPlanning = () => !["launched", "regaining", "replay"].includes(state.session.phase) &&
  (state.session.phase !== "ended" || ui.tab === "plan");
export const partsOf = ({ type, coordinates }) =>
  type === "Point" ? [[coordinates]] : type === "LineString" ? [coordinates] : coordinates;

function paint({ stroke, width = 1, dash = [], fill, alpha = 1, cap = "butt" }) {
  pen.globalAlpha = alpha;
  if (fill) (pen.fillStyle = fill), pen.fill("evenodd");
  if (stroke) Object.assign(pen, { strokeStyle: stroke, lineWidth: width, lineJoin: "round", lineCap: cap }).setLineDash(dash), pen.stroke();
  pen.globalAlpha = 1;
}

function trace(parts, look, isClosed) {
  pen.beginPath();
  for (const part of parts) {
    part.forEach((point, index) => pen[index ? "lineTo" : "moveTo"](...toScreen(point)));
    if (isClosed) pen.closePath();
  }
  paint(look);
}

function circle([x, y], radius, look) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  paint(look);
}

const isInView = ([x, y]) => x > -200 && y > -20 && x < size()[0] + 200 && y < size()[1] + 20;

function label(text, [x, y], colour = INK, align = "left", halo = true) {
  if (!isInView([x, y])) return;
  Object.assign(pen, { font: FONT, textAlign: align, textBaseline: "middle", fillStyle: colour });
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 3.5 }).setLineDash([]);
  if (halo) pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

// The names of shapes wait until the shapes are drawn, and then give way to each other.
const names = [];

function drawNames() {
  const written = [];
  pen.font = FONT;
  // A point's name goes first, as it has least room to move.
  for (const { text, at: [x, y], colour, isArea } of names.splice(0).filter(({ at }) => isInView(at)).sort((a, b) => a.isArea - b.isArea)) {
    const { width } = pen.measureText(text), left = isArea ? x - width / 2 : x + 9, right = left + width;
    const isFree = (row) => !written.some((each) => each.left < right + 9 && left - 9 < each.right && Math.abs(each.row - row) < LINE_PX - 1);
    const row = [0, -1, 1, -2, 2].map((lines) => y + lines * LINE_PX).find(isFree);
    if (row === undefined) continue;
    written.push({ left, right, row });
    label(text, [left, row], colour);
  }
}

function drawNamed(name, parts, isArea, look, isLabelled) {
  const points = parts[0], [x, y] = toScreen(points[points.length >> 1]), short = name.length > 30 ? `${name.slice(0, 29)}…` : name;
  if (points.length === 1) circle([x, y], 5, { fill: look.stroke, stroke: "#fff", width: 1.5 });
  else trace(parts, { ...look, fill: isArea ? look.fill : null }, isArea);
  if (!isLabelled) return;
  const middle = (axis) => points.map((p) => p[axis]).reduce(([l, h], v) => [Math.min(l, v), Math.max(h, v)], [999, -999]).reduce((l, h) => (l + h) / 2);
  names.push({ text: short, at: isArea ? toScreen([middle(0), middle(1)]) : [x, y], colour: look.stroke, isArea });
}

// A log shows the mission as it then was, and not the draft.
const shownItems = () => (state.session.end_s !== null && !isPlanning() ? [] : state.draft.items);

function drawItems() {
  const items = shownItems();
  for (const { name, role, geometry, size_m } of items) {
    if (role === "none" && !isPlanning() && ui.tab !== "plan") continue;
    const look = { ...(LOOKS[role] ?? { stroke: "#0a53ad", width: 3 }) }, parts = partsOf(geometry);
    const reach = size_m * pixelsPerM(), isArea = geometry.type === "Polygon", isPicked = ui.picked === name;
    if (role === "keep_out" && geometry.type === "Point") circle(toScreen(parts[0][0]), reach, look);
    if (geometry.type === "LineString" && ["keep_out", "corridor"].includes(role)) {
      trace(parts, { stroke: look.stroke, alpha: 0.2, ...(role === "corridor" ? { width: reach } : { width: 2 * reach, cap: "round" }) });
    }
    if (isPicked) Object.assign(look, { width: 4, fill: "#0a53ad22" });
    drawNamed(name, parts, isArea, look, isPicked || items.length < 60 || role !== "none");
  }
}

function drawAirspace({ fence, area, homes, places }) {
  trace(area, { stroke: INK, width: 1.5 }, true);
  trace(fence, LOOKS.fence, true);
  const drawn = new Set(shownItems().map((each) => each.name));
  for (const { name, figure, parts } of places) if (!drawn.has(name)) drawNamed(name, parts, figure === 2, LOOKS.place, true);
  for (const home of homes) circle(toScreen(home), 4, { fill: "#fff", stroke: INK, width: 2 });
}

function drawTasks() {
  const { task = [], done, holder } = state.progress ?? {}, rows = new Map(task.map((id, row) => [id, row]));
  for (const { id, points } of state.mission.tasks) {
    const row = rows.get(id), owner = holder?.[row];
    if (done?.[row]) continue;
    const look = { stroke: owner ? colourOf(owner) : GREY, width: 2, dash: [6, 6], alpha: 0.7 };
    points.length > 1 ? trace([points], look) : circle(toScreen(points[0]), 11, look);
  }
}

function drawTracks({ at, axes_m, angle_rad, velocity_mps, seen_s }) {
  const scale = pixelsPerM(), [width, height] = size(), freshS = ageS(0) - FRESH_S;
  Object.assign(pen, { lineWidth: 1 }).setLineDash([]);
  at.forEach((point, row) => {
    const [x, y] = toScreen(point), [major, minor] = axes_m[row].map((each) => Math.max(each * scale, 3));
    if (x < -major || y < -major || x > width + major || y > height + major) return;
    pen.strokeStyle = seen_s[row] > freshS ? PINK : GREY;
    pen.beginPath();
    // Thousands of curves are slow without a graphics card, and a small polygon looks the same.
    const sides = major < 12 ? 8 : 32, cos = Math.cos(angle_rad[row]), sin = Math.sin(angle_rad[row]);
    for (let side = 0; side <= sides; side++) {
      const along = major * Math.cos((2 * Math.PI * side) / sides), across = minor * Math.sin((2 * Math.PI * side) / sides);
      pen.lineTo(x + along * cos - across * sin, y - along * sin - across * cos);
    }
    pen.moveTo(x, y);
    pen.lineTo(x + LEAD_S * scale * velocity_mps[row][0], y - LEAD_S * scale * velocity_mps[row][1]);
    pen.stroke();
  });
}

function drawFinds() {
  for (const { number, id, at, sigma_m, verdict } of state.finds) {
    const [x, y] = toScreen(at), top = [x, y - 24], isPicked = ui.picked === id;
    circle([x, y], Math.max(SIGMAS_95 * sigma_m * pixelsPerM(), 2), { stroke: INK, width: isPicked ? 3 : 1 });
    pen.beginPath(), pen.moveTo(x, y), pen.lineTo(...top), paint({ stroke: INK, width: 1.5 });
    circle(top, isPicked ? 14 : 11, { fill: VERDICT_COLOURS[verdict], stroke: INK, width: isPicked ? 3 : 1.5 });
    label(String(number), [x, y - 23], verdict === "confirmed" ? "#fff" : INK, "center", false);
  }
}

function drawFleet() {
  for (const { id, at, velocity_mps: [east, north], stamp_s, battery, mode } of state.fleet) {
    const [x, y] = toScreen(at), old = isOld(stamp_s), colour = old ? GREY : colourOf(id), isPicked = ui.picked === id;
    pen.save();
    pen.translate(x, y);
    pen.rotate(Math.hypot(east, north) > 0.5 ? Math.atan2(east, north) : 0);
    if (isPicked) pen.scale(1.5, 1.5);
    pen.beginPath();
    for (const corner of [[0, -13], [10, 10], [0, 5], [-10, 10]]) pen.lineTo(...corner);
    pen.closePath();
    paint(old ? { fill: "#fff", stroke: RED, width: 2, dash: [3, 2] } : { fill: colour, stroke: "#fff", width: 1.5 });
    pen.restore();
    const isBrief = !isPicked && (state.fleet.length > 20 || ["waiting", "landed"].includes(mode));
    const text = old ? `${id} · ${ago(ageS(stamp_s))} old` : isBrief ? `${id}` : `${id} · ${percent(battery)}`;
    label(text, [x + 14, y - 8], old ? RED : colour);
  }
}

function drawScale() {
  const mostM = 120 / pixelsPerM(), power = 10 ** Math.floor(Math.log10(mostM)), [width, height] = size();
  const barM = power * [5, 2, 1].find((each) => each * power <= mostM);
  pen.beginPath(), pen.moveTo(12, height - 12), pen.lineTo(12 + barM * pixelsPerM(), height - 12), paint({ stroke: INK, width: 3 });
  label(barM < 1000 ? `${barM} m` : `${barM / 1000} km`, [12, height - 25]);
  if (hooks.cursor) label(hooks.cursor.toReversed().map((each) => each.toFixed(5)).join(", "), [width - 10, height - 14], INK, "right");
}

export function drawScene() {
  clear();
  const shows = (layer) => !hidden.has(layer), planning = isPlanning(), { preview, mission, search } = state;
  const fileFor = (use) => state.draft.files.find((each) => each.use === use);
  if (shows("online") && state.setup.online_tiles) drawTiles(state.setup.online_tiles, 18);
  for (const use of ["base_map", "terrain"]) {
    if (shows(use) && fileFor(use)) drawTiles(`tiles/${use}/{z}/{x}/{y}?file=${fileFor(use).id}`, use === "terrain" ? 16 : 20);
  }
  if (shows("terrain") && !fileFor("terrain") && !planning) drawLayer("relief", state.relief);
  if (shows("seen") && !planning) drawLayer("seen", search?.seen);
  if (shows("likely")) drawLayer("likely", planning ? preview?.likely : search?.likely);
  const airspace = planning ? preview?.mission : mission;
  if (airspace) drawAirspace(airspace);
  if (shows("tasks") && planning) {
    for (const { aircraft, route } of preview?.sorties ?? []) trace([route], { stroke: colourOf(aircraft), width: 2, alpha: 0.8 });
  } else if (shows("tasks") && mission) drawTasks();
  const lowGround = (planning ? preview : search)?.low_ground;
  if (lowGround?.length) drawNamed("Too far below", lowGround, true, { stroke: "#5b2a86", width: 2, fill: planning ? "#5b2a8655" : null }, true);
  drawItems();
  drawNames();
  if (!planning) {
    for (const { aircraft, stamp_s, corners } of shows("footprints") ? state.footprints ?? [] : []) {
      if (ageS(stamp_s) < FOOTPRINT_S) trace([corners], { stroke: colourOf(aircraft), fill: `${colourOf(aircraft)}22` }, true);
    }
    if (shows("tracks") && state.tracks) drawTracks(state.tracks);
    if (state.finds) drawFinds();
  }
  if (state.fleet && (!planning || state.session.phase === "standby")) drawFleet();
  if (ui.sketch?.points.length) {
    trace([ui.sketch.points], { stroke: "#0a53ad", width: 3, fill: ui.sketch.shape === "area" ? "#0a53ad22" : null }, ui.sketch.shape === "area");
    for (const point of ui.sketch.points) circle(toScreen(point), 5, { fill: "#fff", stroke: "#0a53ad", width: 2 });
  }
  drawScale();
}
