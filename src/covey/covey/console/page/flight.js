// The Fleet, Finds, Reports and Debrief panels.

import { ageS, download, isOld, setUi, state, tell, toast, ui } from "./api.js";
import { ago, button, clock, colourOf, h, percent, table, words } from "./dom.js";
import { centre } from "./map.js";
import { figure } from "./plan.js";
import { SIGMAS_95 } from "./scene.js";

const MOST_FINDS = 100, FIND_ORBITS = "orbits of finds";
const OUTCOMES = { sent: "sent…", done: "acknowledged", refused: "refused", silent: "no answer yet", failed: "no answer" };
const VERDICTS = { confirmed: "Confirm", rejected: "Reject", look_again: "Look again" };

export const mayOrder = () => state.session.may_command && state.session.phase === "launched";
export const unjudged = () => (state.finds ?? []).filter((each) => ["unjudged", "look_again"].includes(each.verdict));

export async function order(action, aircraft) {
  const who = aircraft ? `aircraft ${aircraft}` : "all aircraft";
  if (action === "land" && !confirm(`Land ${who} now, away from home?`)) return;
  toast(`${words(action)}: sending to ${who}…`);
  setUi({ face: "mission", tab: "fleet" });
  await tell("command", aircraft ? { action, aircraft: [aircraft] } : { action }, `${words(action)}: sent to ${who}.`);
}

function aircraftRow({ id, at, height_m, stamp_s, battery, battery_home, mode, task }, command, work) {
  const old = isOld(stamp_s), isPicked = ui.picked === id, share = (value) => `${Math.min(100 * value, 100)}%`;
  const pick = () => (setUi({ picked: isPicked ? null : id }), centre(at));
  return h("div.aircraft", { key: id, className: isPicked ? "picked" : old ? "old" : "" },
    h("div.row", {},
      button(id, pick, { className: "tag", style: `background: ${colourOf(id)}`, ariaLabel: `Aircraft ${id}` }),
      h("div.grow", { onclick: pick }, h("b", {}, words(mode)), mode === "landed" ? " " : ` at ${height_m} m `,
        h(old ? "span.bad" : "small", {}, `· ${ago(ageS(stamp_s))} old`), h("div", {}, h("small", {}, work(task) ?? (mode === "work" ? "where the map leads" : "\u00a0")))),
      h("div", { title: `${percent(battery_home)} gets it home` },
        h("div.row", {}, h("div.battery", {}, h("i", { className: battery < battery_home + 0.15 ? "low" : "", style: `width: ${share(battery)}` }),
          h("i.home", { style: `left: ${share(battery_home)}` })), h("b", { style: "width: 44px; text-align: right" }, percent(battery))),
        h("small", {}, `home needs ${Math.ceil(100 * battery_home)}%`))),
    h("div", { className: { done: "good", sent: "" }[command?.outcome] ?? "bad" }, command ? `${words(command.action)} at ${clock(command.issued_s)}: ${OUTCOMES[command.outcome]}` : "\u00a0"),
    (isPicked || state.fleet.length <= 6) && state.session.phase === "launched" && h("div.row.verdicts", { style: "margin-top: 4px" },
      ["hold", "resume", "return", "land", ...(state.session.is_real ? ["enable"] : [])].map((action) =>
        button(words(action), () => order(action, id), { disabled: !mayOrder(), ariaLabel: `${words(action)} aircraft ${id}` }))));
}

function acknowledgements(commands) {
  const lastS = Math.max(...commands.map((each) => each.issued_s)), last = commands.filter((each) => each.issued_s === lastS);
  const waiting = last.filter((each) => each.outcome !== "done").map((each) => each.aircraft);
  // Always there, so that no button moves under a finger.
  return h(waiting.length ? "p.box.bad" : last.length ? "p.box.good" : "p.box", { id: "acknowledged" }, !last.length ? "No command has been sent."
    : `${words(last[0].action)}: ${last.length - waiting.length} of ${last.length} acknowledged.`, waiting.length > 0 && ` Not aircraft ${waiting.slice(0, 8).join(", ")}${waiting.length > 8 ? "…" : "."}`);
}

function tasks() {
  const { mission, progress } = state;
  if (!mission || !progress) return [];
  const orderOf = new Map(mission.tasks.map((each) => [each.id, mission.orders[each.order]])), groups = new Map();
  const flying = Map.groupBy(state.fleet, (each) => each.task);
  progress.task.forEach((id, row) => {
    const name = orderOf.get(id) ?? FIND_ORBITS, group = groups.get(name) ?? groups.set(name, []).get(name);
    const owners = progress.done[row] ? [] : [progress.holder[row], ...(flying.get(id) ?? []).map((each) => each.id)];
    group.push({ laps: progress.done[row] ? Infinity : Math.floor(progress.laps[row]), owners });
  });
  const line = ([name, group]) => {
    const lap = Math.min(...group.map((each) => each.laps)), done = group.filter((each) => each.laps > lap || lap === Infinity).length;
    const owners = [...new Set(group.flatMap((each) => each.owners))].filter(Boolean).sort((a, b) => a - b);
    return [h("td.grow", {}, words(name)), `${done}/${group.length}${lap && lap < Infinity && name !== FIND_ORBITS ? ` of lap ${lap + 1}` : ""}`,
      owners.length > 8 ? `${owners.length} aircraft` : owners.join(", ")];
  };
  return [
    h("h2", { style: "margin-top: 16px" }, "Tasks"),
    progress.behind.length > 0 && h("p.box.bad", {}, `Yet to acknowledge the latest mission: ${progress.behind.join(", ")}.`),
    table(["Work", "Done", "Owners"], [...groups].slice(0, 100).map(line)),
  ];
}

export function fleetPanel() {
  const { mission, finds } = state, fleet = state.fleet ?? [], commands = state.commands ?? [];
  const byAircraft = new Map(commands.map((each) => [each.aircraft, each])), heard = new Set(fleet.map((each) => each.id));
  const names = new Map([...(mission?.tasks ?? []).map((each) => [each.id, mission.orders[each.order]]),
    ...(finds ?? []).map((each) => [each.task, `orbit of find ${each.number}`])]);
  const unheard = (mission?.aircraft ?? []).filter((id) => !heard.has(id));
  return [
    h("div", {}, !fleet.length && h("p.box", {}, "No aircraft has been heard."),
      unheard.length > 0 && fleet.length > 0 && h("p.box.bad", {}, `Not heard: ${unheard.join(", ")}.`)),
    acknowledgements(commands),
    h("div.list.live", {}, fleet.map((each) => aircraftRow(each, byAircraft.get(each.id), (task) => names.get(task)))),
    h("div.live", {}, tasks()),
  ];
}

function thumbnail(picture, number) {
  if (!picture) return false;
  const [label, chance] = Object.entries(picture.classes).sort((a, b) => b[1] - a[1])[0] ?? [];
  return h("figure.thumbnail", { title: `${picture.span_m} m across, from aircraft ${picture.aircraft} at ${clock(picture.taken_s)}` },
    h("img", { src: picture.image, alt: `Picture of find ${number}` }), chance > 0.4 && h("small", {}, `${label}? ${Math.round(100 * chance)}%`));
}

export function findsPanel() {
  const all = state.finds ?? [], wanted = ui.onlyUnjudged ? unjudged() : all, { may_command, phase } = state.session;
  const card = ({ number, id, at, written, sigma_m, found_s, seen_s, verdict, moved_since_rejected }) =>
    h("div.find", { key: id, className: `${verdict} ${ui.picked === id ? "picked" : ""}` },
      h("div.grow", { onclick: () => (setUi({ picked: id }), centre(at)) }, thumbnail(state.thumbnails?.[id], number),
        h("div.row", {}, h("span.grow", {}, h("b", {}, `Find ${number} `), h("small", {}, id)), moved_since_rejected && h("span.bad", {}, "has moved since it was rejected"),
          h(verdict === "unjudged" ? "span.chip.warn" : "span.chip", {}, words(verdict))),
        h("div", {}, `${written[1]} · within ${Math.ceil(SIGMAS_95 * sigma_m)} m`),
        h("small", {}, `${written[0]} · ${written[2]}`, h("br"), `Found at ${clock(found_s)}, last seen ${ago(ageS(seen_s))} ago`)),
      h("div.row.verdicts", { style: "margin-top: 4px" }, Object.entries(VERDICTS).map(([each, text]) =>
        button(text, () => tell("judge", { find: id, verdict: each }), {
          ariaPressed: each === verdict, ariaLabel: `${text} find ${number}`, disabled: !may_command || (each === "look_again" && phase !== "launched") }))));
  return [
    h("label.row", { style: "margin-bottom: 8px" }, h("input", { type: "checkbox", checked: Boolean(ui.onlyUnjudged),
      onchange: ({ target }) => setUi({ onlyUnjudged: target.checked }) }), `Show only the ${unjudged().length} of ${all.length} still to judge`),
    h("div.list", {}, wanted.filter((each, index) => index < MOST_FINDS || each.id === ui.picked).map(card)),
    wanted.length > MOST_FINDS && h("small", {}, `${wanted.length - MOST_FINDS} more follow these.`),
  ];
}

export function reportsPanel() {
  const submit = async (event) => {
    event.preventDefault();
    const input = event.target.elements.text;
    if (await tell("report", { text: input.value })) input.value = "";
  };
  const landmark = state.mission?.places[0]?.name;
  return [
    h("form.row", { onsubmit: submit }, h("input.grow", { name: "text", required: true, maxLength: 500, ariaLabel: "Report",
      placeholder: landmark ? `A person 200 m north of ${landmark}` : "What was seen, where and when" }), h("button.primary", { disabled: !mayOrder() }, "Tell")),
    h("div.list", { style: "margin-top: 8px" }, (state.reports ?? []).toReversed().map(({ id, number, text, reading, credence }) =>
      h("div.row", { key: id }, h("div.grow", {}, h("b", {}, `${number}. `), text, h("div", {}, h("small", {}, `Read as ${reading}.`,
        credence !== null && ` Now ${percent(credence)} likely.`))), button("Withdraw", () => tell("withdraw", { id }), { disabled: !mayOrder() })))),
    h("h2", {}, "Log"),
    h("div.list", {}, (state.alerts ?? []).toReversed().map(({ time_s, text }) => h("div.row", {}, h("small", { style: "flex: none" }, clock(time_s)), h("span.grow", {}, text)))),
  ];
}

export function debriefPanel() {
  const { phase } = state.session, finds = state.finds ?? [];
  if (phase === "regaining" && state.session.is_real) {
    const giveUp = () => confirm("Are all aircraft down? This console cannot regain the mission afterwards.") && tell("end");
    return [h("p.box", {}, "No aircraft has told its mission yet. A fleet that was switched off never will."),
      button("End the mission", giveUp, { className: "big", disabled: !state.session.may_command })];
  }
  if (!["launched", "ended", "replay"].includes(phase)) return h("p.box", {}, "Nothing has been flown yet.");
  const searched = () => [
    h("div.figures", {}, figure(state.search ? `${state.search.unsearched_ha} ha` : "–", "not searched"),
      figure(finds.filter((each) => each.verdict === "confirmed").length, "confirmed"), figure(unjudged().length, "to judge")),
    table(["Ground", "Chance of detection"], (state.search?.segments ?? []).map(({ name, pod }, row) =>
      [h("td.grow", {}, row ? name : "This mission's area"), pod === null ? "–" : `${(100 * pod).toFixed(1)}%`]), { style: "margin: 10px 0" }),
    h("div", {}, !!state.search?.caveat && h("p.box", {}, state.search.caveat)),
    h("p", {}, "The export has finds, flights, and searched and unsearched ground as GeoJSON, KML, GPX and CSV; what remains as a GeoTIFF; flight plans; and the debrief."),
  ];
  const surveyed = () => table(["Road", "From–to, m", "Seen, s", "km/h", "Per hour"], state.traffic.sections.map((each) => [
    h("td.grow", {}, each.road), `${each.from_m}–${each.to_m}`, each.observed_s,
    each.speed_mps === null ? "" : Math.round(3.6 * each.speed_mps), `${each.flow_per_h ?? ""}`]), { style: "margin: 10px 0" });
  return [
    !state.traffic?.is_alone && searched(),
    button("Export everything", () => download("export.zip"), { className: "big primary" }),
    button("One-page debrief", () => download("debrief.html"), { className: "big" }),
    phase === "launched" && [h("h2", {}, "When all are down"),
      button("End the mission", () => confirm("End the mission? The fleet cannot be launched on it again.") && tell("end"), { className: "big", disabled: !mayOrder() })],
    state.traffic && h("div.scroll", {}, surveyed()),
  ];
}
