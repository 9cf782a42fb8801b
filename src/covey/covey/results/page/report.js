// Fills the page from the run's data, and ties the map, tables and plots to one time.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent), summary = run.summary;
const endTime = Math.max(summary.sim_s, 1), slider = byId("slider");
const hasFormation = summary.formation_rms_m !== null;
const PLAY_SPEED = 20;
const MOST_FINDS_SHOWN = 100;  // more would bury the map, so their layer starts switched off
const LINE_COLOURS = [COLOURS.unsearched, COLOURS.track, AIRCRAFT_COLOURS[0], COLOURS.find, COLOURS.work, AIRCRAFT_COLOURS[2]];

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
  if (run.isSurvey) {  // its finds are passing cars, and it tracks few of them at a time
    const observed = run.traffic.filter((row) => row[4] !== null);
    tiles.splice(0, 3, ["Sections observed", `${observed.length / 2} of ${run.traffic.length / 2}`, "see the table of traffic"]);
    byId("finds").closest(".card").hidden = true;
  }
  if (hasFormation) {
    tiles.unshift(["Slot error, RMS", `${summary.formation_rms_m.toFixed(2)} m`, `consensus ${summary.consensus_rms_m.toFixed(2)} m`]);
  }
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
  const severalLines = (title, lines) => Object.keys(lines).length ? [new Plot(title, Object.entries(lines).map(
    ([name, points], i) => ({ name, points, colour: LINE_COLOURS[i % LINE_COLOURS.length] })), endTime, seek)] : [];
  const real = run.finds.filter((find) => find.real), share = (count) => (100 * count) / Math.max(summary.objects, 1);
  const steps = real.flatMap((find, i) => [[find.time, share(i)], [find.time, share(i + 1)]]);
  const formation = () => new Plot("Formation errors, cm", [
    series("worst slot", COLOURS.unsearched, "worstSlot"), series("slots, RMS", AIRCRAFT_COLOURS[0], "slot"),
    series("consensus, RMS", COLOURS.track, "consensus"),
  ], endTime, seek);
  return [
    ...(hasFormation ? [formation()] : []),
    new Plot("GOSPA at the ground station, m", [
      series("missed", COLOURS.unsearched, "missed"), series("false", COLOURS.track, "false"),
      series("position", AIRCRAFT_COLOURS[0], "localisation"), series("total", COLOURS.truth, "gospa"),
    ], endTime, seek),
    ...(run.isSurvey ? [] : [new Plot("Search, %", [
      { name: "objects found", colour: COLOURS.find, points: [[0, 0], ...steps, [endTime, share(real.length)]] },
      { name: "claimed by the map", colour: COLOURS.unsearched, points: run.searched },
    ], endTime, seek)]),
    ...severalLines("Why the cameras looked, %", run.reasons),
    ...severalLines("What the tracks are doing", run.activity),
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
  byId("fleet").replaceChildren(tableRow("th", ["", "Height", "Doing, and why its camera looks"]), ...run.aircraft.map((id, row) => {
    const [, mode, task, cause] = run.goals[row].findLast(([time]) => time <= frame.time) ?? [0, "waiting", "", ""];
    const find = run.finds.findIndex((each) => each.task === task), height = frame.aircraft[row][2];
    const work = task < 0 ? "search" : `${run.tasks[task] ?? "orbit"}, task ${task in run.tasks ? task : "withdrawn"}`;
    const doing = mode !== "work" ? mode : find >= 0 ? `orbit find ${find + 1}` : work;
    const why = (frame.looks[row] ?? []).slice(0, 2).map((text) => element("div", {}, text));
    return tableRow("td", [[swatch(aircraftColour(row)), `uav${id}`], height === null ? "–" : `${Math.round(height)} m`,
      [doing, element("small", {}, mode === "work" ? "" : ` · ${cause}`), ...why]]);
  }));
}

function fillTable(id, headings, rows) {
  byId(id).closest(".card").hidden = !rows.length;
  byId(id).replaceChildren(tableRow("th", headings), ...rows.map((cells) => tableRow("td", cells.map((cell) => cell ?? "–"))));
}

const percent = (share) => (share === null ? null : `${(100 * share).toFixed(1)}%`);

function fillTables() {
  fillTable("segments", ["", "If it stayed there", "Objects left"], run.isSurvey ? [] :
    summary.segments.map(({ name, pod, unfound }) => [name, percent(pod), unfound.toFixed(2)]));
  byId("unsearched").textContent = `${(summary.unsearched_m2 / 1e4).toFixed(1)} ha were not searched. ${run.caveat}`;
  fillTable("traffic", ["Road", "From, m", "To, m", "Observed, s", "Vehicles", "Speed, m/s", "Flow, per hour"], run.traffic);
  fillTable("counts", ["Line", "Road", "Towards", "Observed, s", "Vehicles", "Speed, m/s", "Flow, per hour"], run.counts);
  fillTable("events", ["Place", "Event", "Seen"], run.events);
}

function showReports(time) {
  fillTable("reports", ["", "Told", "Report, and how it was read", "Believed now"], run.reports.map((report) => {
    const credence = report.credence.findLast(([at]) => at <= time)?.[1];
    const state = time >= (report.withdrawn ?? Infinity) ? "withdrawn" : credence === undefined ? null : `${Math.round(100 * credence)}%`;
    return [report.number, clock(report.time), [report.text, element("div", {}, report.reading)], state];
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
    ["places", "Places and reports", COLOURS.report], ["unsearched", "Where the unfound may be", COLOURS.unsearched], ["tracks", "Tracks (95%)", COLOURS.track],
    ["truth", "Truth", COLOURS.truth], ["finds", "Finds, as last seen", COLOURS.find],
  ];
  byId("layers").append(...layers.map(([layer, name, colour]) => {
    const onchange = (event) => { map.hidden[event.target.checked ? "delete" : "add"](layer); map.draw(); };
    return element("label", {}, element("input", { type: "checkbox", checked: !map.hidden.has(layer), onchange }), swatch(colour), name);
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
  showReports(frame.time);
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
fillTables();
const findRows = makeFindRows(), plots = makePlots(), map = new MapView(byId("map"), run);
byId("plots").append(...plots.map((plot) => plot.card));
if (run.isSurvey || run.finds.length > MOST_FINDS_SHOWN) map.hidden.add("finds");
makeLayerSwitches();
Object.assign(slider, { max: Math.max(run.frames.length - 1, 0), oninput: show });
byId("play").onclick = togglePlay;
seek(endTime / 4);
