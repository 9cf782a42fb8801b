// Fills the page from the run's data, and ties the map, tables and plots to one time.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent), summary = run.summary;
const endTime = Math.max(summary.sim_s, 1), slider = byId("slider");
const PLAY_SPEED = 20;

function fillHeader() {
  const [latitude, longitude] = summary.origin;
  byId("origin").textContent =
    `Origin ${latitude.toFixed(5)}, ${longitude.toFixed(5)} · ${clock(summary.sim_s)} simulated in ${summary.cpu_s.toFixed(1)} s of CPU`;
  Object.assign(byId("failure"), { textContent: summary.failure, hidden: !summary.failure });
  const closest = summary.min_separation_m, toFind = summary.mean_time_to_find_s;
  const tiles = [
    ["Found", `${summary.found} of ${summary.objects}`, `${summary.false_finds} false`],
    ["Mean time to find", toFind === null ? "–" : clock(toFind), "minutes and seconds"],
    ["Mean GOSPA", `${summary.gospa.toFixed(1)} m`, `cutoff ${summary.gospa_cutoff_m} m`],
    ["Tasks done", `${summary.tasks_done} of ${summary.tasks_total}`, `${summary.landed} of ${run.aircraft.length} aircraft landed`],
    ["Closest approach", closest === null ? "–" : `${closest.toFixed(1)} m`, `limit ${summary.separation_limit_m} m`,
      closest === null || closest >= summary.separation_limit_m],
    ["Fence breaches", summary.fence_breaches, "ceiling included", summary.fence_breaches === 0],
    ["Busiest radio", `${Math.round(summary.radio_bytes_per_s)} B/s`, `budget ${run.budget} B/s`,
      summary.radio_bytes_per_s <= run.budget],
  ];
  byId("tiles").append(...tiles.map(([name, value, detail, good]) => element("div", { className: "card" },
    name, element("b", { className: { true: "good", false: "bad" }[good] ?? "" }, value), element("small", {}, detail))));
  for (const list of ["alerts", "notes"]) {
    byId(list).hidden = !summary[list].length;
    byId(list).querySelector("ul").append(...summary[list].map((text) => element("li", {}, text)));
  }
}

function makePlots() {
  const series = (name, colour, key) =>
    ({ name, colour, points: run.series[key].map((value, i) => [run.frames[i].time, value]) });
  const limit = (name, value) => ({ name, colour: COLOURS.fence, dashed: true, points: [[0, value], [endTime, value]] });
  const real = run.finds.filter((find) => find.real), share = (count) => (100 * count) / Math.max(summary.objects, 1);
  const steps = real.flatMap((find, i) => [[find.time, share(i)], [find.time, share(i + 1)]]);
  return [
    new Plot("GOSPA at the ground station, m", [
      series("missed", COLOURS.unsearched, "missed"), series("false", COLOURS.track, "false"),
      series("position", AIRCRAFT_COLOURS[0], "localisation"), series("total", COLOURS.truth, "gospa"),
    ], endTime, seek),
    new Plot("Search, %", [
      { name: "objects found", colour: COLOURS.find, points: [[0, 0], ...steps, [endTime, share(real.length)]] },
      { name: "expected by the map", colour: COLOURS.unsearched, points: run.searched },
    ], endTime, seek),
    new Plot("Closest pair of aircraft, m", [
      series("distance", AIRCRAFT_COLOURS[0], "separation"), limit("limit", summary.separation_limit_m),
    ], endTime, seek, 20 * summary.separation_limit_m),
    new Plot("Busiest radio over 10 s, B/s", [
      series("sent", AIRCRAFT_COLOURS[0], "radio"), limit("budget", run.budget),
    ], endTime, seek),
  ];
}

const tableRow = (cell, cells, properties = {}) =>
  element("tr", properties, ...cells.map((each) => element(cell, {}, ...[each].flat())));

function showFleet(frame) {
  byId("fleet").replaceChildren(tableRow("th", ["", "Height", "Doing"]), ...run.aircraft.map((id, row) => {
    const [, mode, task, cause] = run.goals[row].findLast(([time]) => time <= frame.time) ?? [0, "waiting", "", ""];
    const find = run.finds.findIndex((each) => each.task === task), height = frame.aircraft[row][2];
    const doing = mode !== "work" ? mode : find >= 0 ? `orbit find ${find + 1}` : `${run.tasks[task] ?? "orbit"}, task ${task in run.tasks ? task : "withdrawn"}`;
    return tableRow("td", [[swatch(aircraftColour(row)), `uav${id}`], height === null ? "–" : `${Math.round(height)} m`,
      [doing, element("small", {}, mode === "work" ? "" : ` · ${cause}`)]]);
  }));
}

function makeFindRows() {
  const rows = run.finds.map((find, i) => {
    const go = () => {
      Object.assign(map, { centre: find.at, scale: Math.max(map.scale, 50 / summary.gospa_cutoff_m) });
      seek(find.seen);
    };
    const truth = element("span", { className: find.real ? "good" : "bad" }, find.real ? "real" : "false");
    return tableRow("td", [i + 1, clock(find.time), `uav${find.by}`, find.at.map(Math.round).join(", "), truth],
      { tabIndex: 0, title: `Track ${find.id}`, onclick: go, onkeydown: (event) => event.key === "Enter" && go() });
  });
  byId("finds").append(tableRow("th", ["", "Time", "By", "East, north (m)", "Truth"]), ...rows);
  return rows;
}

function makeLayerSwitches() {
  const layers = [
    ["aircraft", "Aircraft", AIRCRAFT_COLOURS[0]], ["footprints", "Footprints", `${AIRCRAFT_COLOURS[0]}55`],
    ["unsearched", "Not yet searched", COLOURS.unsearched], ["tracks", "Tracks (95%)", COLOURS.track],
    ["truth", "Truth", COLOURS.truth], ["finds", "Finds, as last seen", COLOURS.find],
  ];
  byId("layers").append(...layers.map(([layer, name, colour]) => {
    const onchange = (event) => { map.hidden[event.target.checked ? "delete" : "add"](layer); map.draw(); };
    return element("label", {}, element("input", { type: "checkbox", checked: true, onchange }), swatch(colour), name);
  }), element("small", {}, "Drag, scroll, or double-click to fit"));
}

function seek(time) {
  slider.value = Math.max(run.frames.findLastIndex((frame) => frame.time <= time), 0);
  show();
}

function show() {
  const frame = run.frames[slider.valueAsNumber];
  if (!frame) return;
  map.frame = slider.valueAsNumber;
  map.draw();
  byId("clock").textContent = clock(frame.time);
  showFleet(frame);
  findRows.forEach((row, i) => row.classList.toggle("later", run.finds[i].time > frame.time));
  plots.forEach((plot) => plot.showTime(frame.time));
}

let player = null;
function togglePlay() {
  if (player) {
    player = clearInterval(player);
  } else {
    if (slider.value === slider.max) slider.value = 0;
    const frameSeconds = run.frames[1]?.time ?? 1;
    player = setInterval(() => {
      slider.stepUp();
      show();
      if (slider.value === slider.max) togglePlay();
    }, (1000 * frameSeconds) / PLAY_SPEED);
  }
  byId("play").textContent = player ? "Pause" : "Play";
}

fillHeader();
const findRows = makeFindRows(), plots = makePlots(), map = new MapView(byId("map"), run);
byId("plots").append(...plots.map((plot) => plot.card));
makeLayerSwitches();
Object.assign(slider, { max: Math.max(run.frames.length - 1, 0), oninput: show });
byId("play").onclick = togglePlay;
seek(endTime / 4);
