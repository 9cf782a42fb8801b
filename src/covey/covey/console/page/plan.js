// The Plan and Checks panels.

import { setUi, state, tell, toast, ui, upload } from "./api.js";
import { button, changed, clock, colourOf, h, percent, select, table, words } from "./dom.js";
import { fit } from "./map.js";
import { partsOf } from "./scene.js";

const MOST_LISTED = 100;
const ROLES = {
  none: "Not used", place: "Landmark", last_known: "Last known", base: "Take-off", visit: "Visit", orbit: "Orbit",
  follow: "Follow", route: "Fly along", corridor: "Corridor", segment: "Search", fence: "Fence", keep_out: "Keep out",
};
const USES = { none: "Not used", shapes: "Shapes", team_tracks: "Ground searched", terrain: "Terrain", base_map: "Base map", likelihood: "Likelihood" };
// What can be added, and the shape that each is drawn as.
export const ADDABLE = [
  ["segment", "area", "Area to search"], ["keep_out", "area", "Area to keep out of"], ["fence", "area", "Fence"],
  ["route", "line", "Line to fly along"], ["corridor", "line", "Corridor"], ["last_known", "point", "Last known point"],
  ["base", "point", "Take-off point"], ["visit", "point", "Point to visit"], ["orbit", "point", "Point to orbit"],
  ["follow", "point", "Object to follow"], ["keep_out", "point", "Point to keep clear of"], ["place", "point", "Landmark"],
];

const isFlying = () => ["launched", "regaining"].includes(state.session.phase);
const isLocked = () => !state.session.may_command;
const showBounds = ([west, south, east, north]) => fit([[west, south], [east, north]]);

export async function importFiles(files) {
  const corners = [];
  for (const file of files) {
    toast(`Reading ${file.name}…`);
    const answer = await upload(file);
    if (!answer) return;
    toast(`Imported ${file.name}.`);
    if (answer.use === "shapes") corners.push(answer.bounds.slice(0, 2), answer.bounds.slice(2));
    if (corners.length) fit(corners);
    else if (!state.draft.items.length) showBounds(answer.bounds);
  }
}

export async function addShape(fields) {
  const [role, shape] = ADDABLE[ui.adding ?? 0], answer = await tell("add", { role, shape, name: ui.newName ?? "", ...fields });
  if (answer) setUi({ sketch: null, picked: answer.name, newName: "" });
  return answer;
}

function files() {
  const pick = ({ target }) => importFiles([...target.files]).then(() => (target.value = ""));
  return [
    h("div.row", {}, h("label.button.primary", {}, "Import files", h("input", { type: "file", multiple: true, hidden: true, disabled: isLocked(), onchange: pick })),
      h("small", {}, "GeoJSON, KML, GPX, .plan, waypoints, GeoTIFF, HGT, MBTiles")),
    h("div.list", { style: "margin-top: 8px" }, state.draft.files.map(({ id, name, use, notes, bounds }) => {
      const format = name.toLowerCase().replace(/\.gz$/, "").match(/\.[^.]*$/)?.[0];
      const uses = state.setup.uses[format] ?? ([".gpx", ".csv"].includes(format) ? ["shapes", "team_tracks"] : []);
      return h("div", { key: id },
        h("div.row", {}, button(name, () => showBounds(bounds), { className: "link grow" }),
          uses.length ? select(uses.map((each) => [each, USES[each]]), use, (use) => tell("use_file", { name, use }), { ariaLabel: `Use of ${name}`, disabled: isLocked() })
            : h("small", {}, USES[use]),
          button("✕", () => confirm(`Remove ${name} and its shapes?`) && tell("use_file", { name, use: "remove" }), { className: "quiet", ariaLabel: `Remove ${name}`, disabled: isLocked() })),
        notes.map((note) => h("div", {}, h("small", {}, note))));
    })),
  ];
}

function adder() {
  const shape = ADDABLE[ui.adding ?? 0][1];
  const typed = async (event) => {
    event.preventDefault();
    const input = event.target.elements.position, isFirst = !state.draft.items.length;
    const answer = await addShape({ points: shape === "point" ? [input.value] : input.value.split(";") });
    if (!answer) return;
    input.value = "";
    if (isFirst) fit(partsOf(state.draft.items[0].geometry)[0], 3000);
  };
  return h("form.fields", { onsubmit: typed },
    select(ADDABLE.map(([, , text], index) => [index, text]), ui.adding ?? 0, (adding) => setUi({ adding, sketch: null }), { ariaLabel: "What to add" }),
    h("input", { placeholder: "Name", ariaLabel: "Name", value: ui.newName, oninput: ({ target }) => (ui.newName = target.value) }),
    h("div.row.whole", {}, button("Draw", () => setUi({ sketch: { shape, points: [] } }), { disabled: isLocked() }),
      h("input.grow", { name: "position", required: true, ariaLabel: "Position",
        placeholder: shape === "point" ? "or type degrees, UTM or MGRS" : "or type positions, with ; between" }),
      h("button", { disabled: isLocked() }, "Add")));
}

function shapes() {
  const wanted = (ui.filter ?? "").toLowerCase(), all = state.draft.items;
  const items = all.filter((each) => each.name.toLowerCase().includes(wanted));
  const row = ({ id, name, role, geometry, size_m, description }) =>
    h("div", { key: id, className: ui.picked === name ? "picked" : "" },
      h("div.row", {},
        button(name, () => (setUi({ picked: name }), fit(partsOf(geometry)[0], 1000)), { className: "link grow" }),
        (role === "corridor" || (role === "keep_out" && geometry.type !== "Polygon")) && [
          h("input", { type: "number", value: size_m, style: "width: 64px", disabled: isLocked(), ariaLabel: `Size of ${name}`,
            title: role === "corridor" ? "Width" : "Radius", onchange: changed((size) => tell("assign", { names: [name], role, size_m: Number(size) })) }), "m"],
        select(state.setup.roles[geometry.type].map((each) => [each, ROLES[each]]), role,
          (role) => tell("assign", { names: [name], role }), { ariaLabel: `Role of ${name}`, disabled: isLocked() }),
        button("✕", () => tell("remove", { names: [name] }), { className: "quiet", ariaLabel: `Remove ${name}`, disabled: isLocked() })),
      description && h("small", {}, ui.picked === name ? description : description.slice(0, 120)));
  return [
    all.length > 8 ? h("input", { type: "search", placeholder: "Find by name", style: "width: 100%; margin-bottom: 6px", value: ui.filter,
      oninput: ({ target }) => setUi({ filter: target.value }) }) : h("span"),
    h("div.list", {}, items.filter((each, index) => index < MOST_LISTED || each.name === ui.picked).map(row)),
    h("small", {}, items.length > MOST_LISTED && `${items.length - MOST_LISTED} more. Find them by name, or tap them on the map.`),
  ];
}

function settings() {
  const { choices, items, files } = state.draft, usual = state.setup.fleet, disabled = isLocked() || isFlying();
  const choose = (key, read) => (value) => tell("choose", { choices: { [key]: value === "" ? null : read(value) } });
  const number = (key, text, placeholder = "") => h("label", {}, text,
    h("input", { type: "number", placeholder, value: choices[key] ?? usual[key], disabled, onchange: changed(choose(key, Number)) }));
  const option = (key, text, options) => h("label", {}, text,
    select([["", usual[key] ? `Fleet's (${usual[key]})` : "Fleet's"], ...options.map((each) => [each, words(each)])], choices[key] ?? "", choose(key, String), { disabled }));
  const isFree = !state.session.is_real, hasTerrain = usual.has_terrain || files.some((each) => each.use === "terrain");
  return h("div.fields", {},
    isFree && [number("aircraft", "Aircraft", "Fleet's"), option("airframe", "Airframe", ["quad", "plane"])],
    isFree && option("objects", "Looking for", ["person", "car", "boat"]), number("expected", "How many"),
    isFree && option("camera", "Camera", ["thermal", "daylight"]), option("pattern", "Pattern", ["adaptive", "likeliest", "lawnmower"]),
    number("height_m", "Height over highest ground, m"), number("ceiling_m", "Ceiling over it, m", "Fleet's"),
    hasTerrain && [number("ground_from_m", "Ground from, m"), number("ground_to_m", "and to, m above sea level")],
    items.some((each) => each.role === "last_known") && h("label.whole", {}, "From the last known point, 25, 50, 75 and 95% are within, m",
      h("input", { value: choices.distances_m.join(", "), disabled, onchange: changed(choose("distances_m", (text) => text.trim().split(/[\s,;]+/).map(Number))) })),
    !hasTerrain && levelGround(disabled));
}

const levelGround = (disabled) => h("label.whole", { style: "display: flex; gap: 8px; font-size: 15px; color: inherit" },
  h("input", { type: "checkbox", style: "width: 20px", checked: state.draft.choices.level_ground, disabled,
    onchange: changed((level_ground) => tell("choose", { choices: { level_ground } })) }), "I have no terrain, and the ground is level");

export const figure = (value, text) => h("div.box", {}, h("b", {}, value), h("small", {}, text));

function preview() {
  const { sorties, notes, ...plan } = state.preview ?? {};
  return sorties && [
    h("h2", { style: "margin-top: 16px" }, "Preview"),
    h("p", {}, h("small", {}, `Aircraft fly ${plan.levels_m[0]} to ${plan.levels_m[1]} m above the lowest ground. From the highest, an object `,
      `there is ${plan.pixels} pixels across. Times are for these routes in still air, without orbits.`,
      plan.adaptive && " In flight, the aircraft leave the lanes for the likeliest ground first.")),
    notes.map((each) => h("p.box", {}, each)),
    table(["Aircraft", "Sortie", "Length", "Time", "Battery"], sorties.slice(0, MOST_LISTED).map((each) => [
      h("b", { style: `color: ${colourOf(each.aircraft)}` }, each.aircraft), each.number, `${(each.length_m / 1000).toFixed(1)} km`, clock(each.duration_s), percent(each.battery)])),
  ];
}

function verdict() {
  const { problems, ...plan } = state.preview ?? { problems: ["Planning…"] };
  if (problems) return problems.slice(0, 3).map((each) => h(state.draft.items.length ? "p.box.bad" : "p.box", {}, each));
  return [
    h("div.figures", {}, figure(clock(plan.finish_s), "to finish"),
      plan.area_ha > 0 && [figure(`${plan.area_ha} ha`, "to search"), figure(`${plan.lane_spacing_m} m`, "between lanes")]),
    plan.notes.length > 0 && h("small.bad", {}, `Read the ${plan.notes.length > 1 ? `${plan.notes.length} notes` : "note"} in the preview.`),
    button("Send to the fleet", send, { className: "big primary", disabled: isLocked() }),
  ];
}

async function send() {
  toast("Sending the plan…");
  if (await tell("send")) setUi({ tab: "checks" });
}

export const planPanel = () => [
  h("div", {}, isFlying() && h("p.box", {}, "The fleet is launched. A change here goes to it at once.")),
  h("div", {}, files()), h("h2", {}, "Add"), adder(),
  h("div", {}, state.draft.items.length > 0 && [h("h2", { style: "margin-top: 16px" }, "Shapes"), shapes()]),
  h("h2", {}, "Fleet and search"), settings(),
  !isFlying() && [h("div", {}, preview()), h("div", { id: "preview", className: state.session.is_planned ? "" : "working" }, verdict())],
];

const COLUMNS = { id: "Id", gps: "GPS", clock: "Clock", home: "At home", battery: "Battery", fence: "Fence", plan: "Plan", return_height: "Return", disk: "Disk", autopilot: "Autopilot" };
const mark = ([go, why]) => h(go ? "span.good" : go === false ? "span.bad" : "small", {}, `${go ? "✓" : go === false ? "✗" : "…"} ${why}`);

export function checksPanel() {
  const { checks, session } = state;
  if (!checks) {
    const text = { starting: "Waiting for the fleet to start. The first time, compiling takes a few minutes.", launched: "The fleet is launched." }[session.phase];
    return h("p.box", {}, text ?? "Send a plan to the fleet, and each aircraft reads it back here.");
  }
  const launch = async () => (await tell("launch")) && setUi({ tab: "fleet" });
  const isGo = (row) => Object.keys(COLUMNS).every((name) => row[name][0]), ready = checks.aircraft.filter(isGo).length;
  const rows = checks.aircraft.length > 12 ? checks.aircraft.toSorted((a, b) => isGo(a) - isGo(b)) : checks.aircraft;
  return [
    h("h2", {}, "Go / no-go"),
    table([], [["Aircraft", mark([ready === rows.length, `${ready} of ${rows.length} ready`])],
      ...Object.entries(checks.ground).map(([name, cell]) => [words(name), mark(cell)])]),
    h("p", {}, !checks.ground.terrain[0] && levelGround(isLocked()),
      checks.ground.sight[0] === false && button("Accept that ground as not searched", () => tell("accept_low_ground"), { disabled: isLocked() })),
    h("div", {}, !checks.ground.plan[0] && button("Send it again", send, { className: "big primary", disabled: isLocked() })),
    button(checks.go ? "Launch" : "No go", launch, { className: checks.go ? "big go" : "big", disabled: !checks.go || isLocked() }),
    h("h2", {}, "Each aircraft"),
    h("div.scroll.live", {}, table(["Aircraft", ...Object.values(COLUMNS)],
      rows.map((row) => [h("b", {}, row.aircraft), ...Object.keys(COLUMNS).map((name) => mark(row[name]))]), { id: "checks" })),
  ];
}
