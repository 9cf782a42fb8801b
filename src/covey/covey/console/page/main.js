// The frame of the page: its header, tabs, alarms, map tools and time slider.

import { follow, redraw, setUi, staleS, state, tell, ui } from "./api.js";
import { ago, button, clock, h, patch, select, words } from "./dom.js";
import { debriefPanel, findsPanel, fleetPanel, mayOrder, order, reportsPanel, unjudged } from "./flight.js";
import { fit, hooks, toScreen, zoom } from "./map.js";
import { addShape, checksPanel, importFiles, planPanel } from "./plan.js";
import { processFace } from "./process.js";
import { drawScene, hidden, isPlanning, LAYERS, partsOf } from "./scene.js";

const PANELS = { plan: planPanel, checks: checksPanel, fleet: fleetPanel, finds: findsPanel, reports: reportsPanel, debrief: debriefPanel };
const FIRST_TABS = { planning: "plan", standby: "checks", ended: "debrief" };
const PHASES = { planning: "Planning", starting: "Starting", standby: "On standby", regaining: "Finding the fleet", launched: "Launched", ended: "Ended", replay: "Replay" };
const SPEEDS = [[0, "Paused"], [1, "1×"], [2, "2×"], [5, "5×"], [10, "10×"], ["fastest", "Fastest"]];
const MOST_ALARMS = 4, REACH_PX = 22;
const element = (id) => document.getElementById(id);

function header() {
  const { phase, now_s, speed, may_command, is_real } = state.session, disabled = !mayOrder();
  return [
    h("b", {}, "Covey"),
    h("nav.row", {}, [["mission", "Mission Control"], ["process", "Process Control"]].map(([face, text]) =>
      button(text, () => setUi({ face }), { ariaPressed: ui.face === face }))),
    h("div.row", {}, h("span.chip.warn", {}, is_real ? "Real aircraft" : "Simulated"), h("span.chip", { id: "phase" }, PHASES[phase]),
      !may_command && phase !== "replay" && h("span.chip", {}, "View only"),
      speed !== null && [h("span", {}, clock(now_s)),
        !is_real && select(SPEEDS.some(([each]) => each === speed) ? SPEEDS : [...SPEEDS, [speed, `${speed}×`]], speed,
          (times) => tell("speed", { times: times === "fastest" ? times : Number(times) }), { ariaLabel: "Speed", disabled: !may_command })]),
    phase !== "replay" && h("div.row.orders", {}, ["hold", "resume", "land"].map((action) => button(`${words(action)} all`, () => order(action), { disabled })),
      button("Clear the air", () => order("return"), { className: "danger", disabled, title: "All aircraft return and land, and stay down" })),
  ];
}

// A tap folds an alarm away, to clear the map. It is still counted, and a new one is never folded.
function alarms() {
  const all = state.session.phase === "ended" && isPlanning() ? [] : state.alarms ?? [], nameOf = (each) => `${each.since_s} ${each.text}`;
  const shown = ui.allAlarms ? all : all.filter((each) => !ui.folded?.includes(nameOf(each))).slice(0, MOST_ALARMS);
  const fold = (alarm) => () => setUi({ allAlarms: false, folded: all.map(nameOf).filter((name) => name === nameOf(alarm) || ui.folded?.includes(name)) });
  const rest = all.filter((each) => !shown.includes(each));
  return h("div", { id: "alarms", role: "alert" },
    shown.map((each) => button(`${words(each.urgency)}: ${each.text}`, fold(each), { className: each.urgency, title: `Since ${clock(each.since_s)}. Tap to fold it away.` })),
    rest.length > 0 && button(`Alarms not shown: ${rest.length}`, () => setUi({ allAlarms: true }), { className: rest[0].urgency }));
}

function fitAll() {
  const airspace = (isPlanning() ? state.preview?.mission : state.mission), { items, files } = state.draft;
  const [west, south, east, north] = files[0]?.bounds ?? [];
  const points = airspace?.fence.flat() ?? items.flatMap((each) => partsOf(each.geometry)[0]);
  fit(points.length || !files.length ? points : [[west, south], [east, north]]);
  return points.length + files.length > 0;
}

function overlay() {
  const flip = (layer) => () => (hidden.delete(layer) || hidden.add(layer), redraw()), sketch = ui.sketch;
  const isBare = isPlanning() && !state.draft.items.length && !state.draft.files.length && !state.preview?.mission;
  return [
    alarms(),
    h("div", { id: "tools" },
      h("details", {}, h("summary.button", {}, "Layers"), h("div.box", {}, Object.entries(LAYERS)
        .filter(([layer]) => layer !== "online" || state.setup.online_tiles)
        .map(([layer, text]) => h("label.row", {}, h("input", { type: "checkbox", checked: !hidden.has(layer), onchange: flip(layer) }), text)))),
      button("+", () => zoom(2), { ariaLabel: "Zoom in" }), button("−", () => zoom(0.5), { ariaLabel: "Zoom out" }), button("Fit", fitAll)),
    sketch ? h("div.box.row", { id: "hint" }, sketch.shape === "point" ? "Tap the place." : "Tap each corner.",
      sketch.shape !== "point" && [button("Undo", () => (sketch.points.pop(), redraw())),
        button("Done", () => addShape({ points: sketch.points }), { className: "primary", disabled: sketch.points.length < (sketch.shape === "area" ? 3 : 2) })],
      button("Cancel", () => setUi({ sketch: null })))
      : isBare && h("div.box", { id: "hint" }, "Drop your files here, or type a position to start from."),
  ];
}

function footer() {
  const { start_s, end_s, now_s, cut_off, may_command, phase } = state.session;
  if (end_s === null || isPlanning() || !(may_command || phase === "replay")) return [];
  return h("div.row", {},
    button(ui.playing ? "Pause" : "Play", () => (setUi({ playing: !ui.playing }), now_s >= end_s && seek(start_s)), { style: "width: 76px" }),
    select([1, 4, 16, 64].map((each) => [each, `${each}×`]), ui.rate ?? 4, (rate) => setUi({ rate }), { ariaLabel: "Rate" }),
    h("input", { type: "range", min: start_s, max: end_s, step: "any", value: ui.sought ?? now_s, ariaLabel: "Time", oninput: ({ target }) => seek(Number(target.value)) }),
    h("span", {}, `${clock(now_s)} of ${clock(end_s)}`), cut_off && h("span.chip.warn", {}, "cut off"));
}

// One request at a time, and then only the last moment asked for.
async function seek(time_s) {
  const isBusy = ui.sought !== undefined;
  ui.sought = time_s;
  if (isBusy) return;
  for (let sent; sent !== ui.sought; ) if (!(await tell("seek", { time_s: (sent = ui.sought) }))) ui.playing = false;
  ui.sought = undefined;
}

setInterval(() => {
  if (!ui.playing) return;
  const { now_s, end_s } = state.session;
  if (end_s === null || (ui.sought ?? now_s) >= end_s) setUi({ playing: false });
  else seek((ui.sought ?? now_s) + 0.2 * (ui.rate ?? 4));
}, 200);

function isInside([x, y], ring) {
  return ring.filter(([x1, y1], i) => {
    const [x0, y0] = ring.at(i - 1);
    return y0 > y !== y1 > y && x < x0 + ((x1 - x0) * (y - y0)) / (y1 - y0);
  }).length % 2 === 1;
}

hooks.tap = (point, [left, top]) => {
  if (ui.sketch?.shape === "point") return addShape({ points: [point] });
  if (ui.sketch) return ui.sketch.points.push(point), redraw();
  const away = (at, rise = 0) => (([x, y]) => Math.hypot(x - left, y - rise - top))(toScreen(at)), isFlown = !isPlanning();
  const toItem = ({ geometry }) => geometry.type === "Polygon" ? (isInside(point, geometry.coordinates[0]) ? REACH_PX - 1 : Infinity)
    : partsOf(geometry)[0].reduce((least, at) => Math.min(least, away(at)), Infinity);
  const [distance, picked, tab] = [
    ...((isFlown && state.fleet) || []).map((each) => [away(each.at), each.id, "fleet"]),
    ...((isFlown && state.finds) || []).map((each) => [Math.min(away(each.at), away(each.at, 24)), each.id, "finds"]),
    ...(ui.tab === "plan" ? state.draft.items : []).map((each) => [toItem(each), each.name, "plan"]),
  ].reduce((best, each) => (each[0] < best[0] ? each : best), [Infinity]);
  setUi(distance < REACH_PX ? { picked, tab, filter: "", reveal: true } : { picked: null });
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => (event.preventDefault(), importFiles([...event.dataTransfer.files]));
document.onkeydown = ({ key, target }) => {
  if (key === "Escape") setUi({ sketch: null });
  if (key === "Enter" && target.tagName === "INPUT" && !target.form) target.blur(); // which sends what was typed
};

function render() {
  const lostS = staleS();
  patch(element("banner"), ui.refusal || (lostS ? `Nothing new for ${ago(lostS)}. What you see is old.` : state.session?.trouble));
  document.body.classList.toggle("stale", lostS > 0);
  if (!state.session) return;
  const { phase } = state.session, tabs = Object.keys(PANELS).slice(phase === "replay" ? 2 : 0);
  ui.tab ??= FIRST_TABS[phase] ?? "fleet";
  patch(element("header"), header());
  patch(element("footer"), footer());
  element("process").hidden = !(element("mission").hidden = ui.face === "process");
  if (ui.face === "process") return patch(element("process"), processFace());
  const waiting = unjudged().length;
  patch(element("tabs"), tabs.map((tab) => button([words(tab), tab === "finds" && waiting > 0 && h("span.chip.warn", {}, waiting)],
    () => setUi({ tab }), { ariaPressed: ui.tab === tab })));
  element("panel").parentNode.classList.toggle("wide", ui.tab === "checks" && Boolean(state.checks));
  patch(element("panel"), h("div", { key: ui.tab }, PANELS[ui.tab]()));
  if (ui.reveal) document.querySelector(".picked")?.scrollIntoView({ block: "nearest" }), (ui.reveal = false);
  patch(element("overlay"), overlay());
  element("map").classList.toggle("drawing", Boolean(ui.sketch));
  const stage = phase === "standby" ? phase : isPlanning() || !state.mission ? "plan" : "flight";
  if (ui.fitted !== stage && fitAll()) ui.fitted = stage;
  // The map waits for the next frame, so that a click's answer shows first.
  requestAnimationFrame(drawScene);
}

follow(render);
