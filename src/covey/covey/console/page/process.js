// Process Control: one aircraft's nodes, parameters and debug messages, over the radio.

import { ageS, setUi, state, tell, ui } from "./api.js";
import { ago, button, changed, clock, colourOf, h, select, table } from "./dom.js";

const RENEW_S = 30, OLD_S = 15;
const STATES = { running: "good", idle: "", late: "bad", dropping: "bad", disabled: "bad" };
const watch = {};

// An aircraft reports for a minute after it is asked.
function keepWatching(id) {
  const { now_s, may_command, phase } = state.session;
  if (may_command && ["standby", "launched"].includes(phase) && (watch.id !== id || Math.abs(now_s - watch.askedS) > RENEW_S)) {
    Object.assign(watch, { id, askedS: now_s });
    tell("adjust", { key: "watch", value: true, aircraft: [id] });
  }
}

function range({ minimum, maximum, exclusiveMinimum }) {
  return maximum !== undefined ? `${minimum} to ${maximum}` : minimum !== undefined ? `${minimum} or more` : exclusiveMinimum !== undefined ? `over ${exclusiveMinimum}` : "";
}

export function processFace() {
  const ids = state.mission?.aircraft ?? [];
  if (!ids.length) return h("p.box", {}, "Send a plan to the fleet, and its aircraft can be inspected here.");
  const id = ids.includes(ui.watched) ? ui.watched : ids[0];
  const { nodes = [], parameters = {}, debug = [] } = state.processes?.[id] ?? {};
  const disabled = !state.session.may_command || !["standby", "launched"].includes(state.session.phase);
  const asked = Object.fromEntries(state.adjustments.filter((each) => [0, id].includes(each.aircraft)).map((each) => [each.key, each.value]));
  const adjust = (key) => (value) => tell("adjust", { key, value, aircraft: [id] });
  const toggle = (key, actual) => [
    h("input", { type: "checkbox", checked: asked[key] ?? actual, disabled, ariaLabel: key, onchange: changed(adjust(key)) }), pending(key, actual)];
  const pending = (key, actual) => key in asked && asked[key] !== actual && h("span.chip.warn", {}, "sent…");
  const oldestS = Math.max(...nodes.map((each) => ageS(each.stamp_s)));
  const tunable = Object.entries(state.setup.tunable).filter(([key]) => key in parameters);
  keepWatching(id);
  return [
    h("div.row.wrap", {}, ids.map((each) => button(ids.length > 8 ? each : `Aircraft ${each}`, () => setUi({ watched: each }),
      { ariaPressed: each === id, style: each === id ? `background: ${colourOf(id)}` : "" }))),
    h("section", { key: `nodes ${id}` },
      h("h2", {}, "Components ", nodes.length > 0 && h(oldestS > OLD_S ? "span.bad" : "span", {}, `· ${ago(oldestS)} old`)),
      nodes.length ? table(["Node", "State", "Calls/s", "CPU", "Enabled"], nodes.map((node) => [
        h("b", { title: `In the ${node.process} process` }, node.name), h("span", { className: STATES[node.state] }, node.state),
        node.calls_per_s.toFixed(1), `${node.cpu_percent.toFixed(2)}%`,
        node.optional ? h("div.row", {}, toggle(`${node.name}.enabled`, node.state !== "disabled")) : h("small", {}, "always"),
      ]), { id: "nodes", className: oldestS > OLD_S ? "old live" : "live" })
        : h("p.box", {}, disabled ? "This aircraft has not been asked to report." : "Asking over the radio…")),
    h("section", { key: `parameters ${id}` }, h("h2", {}, "Parameters"),
      table([], tunable.map(([key, schema]) => [
        h("td.grow", {}, h("b", {}, key), h("div", {}, h("small", {}, schema.description.replaceAll("`", "")))),
        h("td", {}, schema.enum ? select(schema.enum.map((each) => [each, each]), asked[key] ?? parameters[key], adjust(key), { disabled, ariaLabel: key })
          : h("input", { type: "number", step: "any", value: asked[key] ?? parameters[key], disabled, ariaLabel: key, onchange: changed((text) => adjust(key)(text && Number(text))) }),
        h("div", {}, pending(key, parameters[key]) || h("small", {}, range(schema))))])),
      h("details", {}, h("summary", {}, "Fixed in flight"), table([], Object.entries(parameters)
        .filter(([key]) => !(key in state.setup.tunable) && key.includes(".")).map(([key, value]) => [key, String(value)])))),
    h("section", { key: `debug ${id}` }, h("h2", {}, "Logging"),
      h("label.row", {}, "logging" in parameters && [toggle("logging", parameters.logging), "Write this aircraft's log"]),
      h("h2", {}, "Debug messages"),
      h("div.list", { id: "debug" }, debug.toReversed().map(([time_s, text]) => h("div.row", {}, h("small", { style: "flex: none" }, clock(time_s)), h("span.grow", {}, text))))),
  ];
}
