// Builds elements, and brings the page into line with them. Strings only ever become text.

export function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  return { name, children: children.flat(3).filter((each) => each || each === 0),
    properties: { ...properties, className: [...classes, properties?.className ?? ""].join(" ").trim() } };
}

// Elements are kept, so that a click or a half-typed value outlasts an update. A new `key` makes a new one.
export function patch(parent, ...wanted) {
  wanted = wanted.flat(3).filter((each) => each || each === 0);
  wanted.forEach((spec, index) => {
    const isText = typeof spec !== "object";
    let node = parent.childNodes[index];
    if (!node || (isText ? node.spec : node.spec?.name !== spec.name || node.spec.properties.key !== spec.properties.key)) {
      const fresh = isText ? document.createTextNode("") : document.createElement(spec.name);
      node ? node.replaceWith(fresh) : parent.append(fresh);
      node = fresh;
    }
    if (isText) {
      if (node.data !== String(spec)) node.data = spec;
      return;
    }
    patch(node, spec.children);
    const before = node.spec?.properties ?? {};
    for (const name in { ...before, ...spec.properties }) set(node, name, spec.properties[name], before[name]);
    node.spec = spec;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function set(node, name, value, before) {
  if (name === "value" || name === "checked") {
    // The console's value wins, unless it is being typed over or a change of it is on its way.
    const isTyping = node === document.activeElement && node.type !== "checkbox" && value === before;
    if (!isTyping && !node.isWaiting && String(node[name]) !== String(value ?? "")) node[name] = value ?? "";
  } else if (value === before || name === "key") {
  } else if (name.startsWith("aria")) {
    node[name] = value === undefined ? null : String(value);
  } else {
    node[name] = value ?? (name.startsWith("on") ? null : "");
  }
}

// For a control whose change goes to the console.
export const changed = (send) => async ({ target }) => {
  target.isWaiting = true;
  await send(target.type === "checkbox" ? target.checked : target.value);
  target.isWaiting = false;
  if (target.tagName === "SELECT") target.blur();
};

export const button = (text, onclick, more) => h("button", { type: "button", onclick, ...more }, text);

export const select = (options, value, send, more) =>
  h("select", { value, onchange: changed(send), ...more }, options.map(([value, text]) => h("option", { value }, text)));

export const table = (headings, rows, more) =>
  h("table", more, h("tr", {}, headings.map((each) => h("th", {}, each))),
    rows.map((row) => h("tr", {}, row.map((cell) => (cell?.name === "td" ? cell : h("td", {}, cell))))));

// A real fleet's stamps are GPS time, and are shown as the time of day.
const LEAST_GPS_S = 1e9, GPS_TO_UNIX_S = 315_964_782;

export function clock(seconds) {
  if (seconds > LEAST_GPS_S) return new Date((seconds + GPS_TO_UNIX_S) * 1000).toLocaleTimeString([], { hourCycle: "h23" });
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}

export const ago = (seconds) => (seconds < 99.5 ? `${Math.max(seconds, 0).toFixed(0)} s` : `${(seconds / 60).toFixed(0)} min`);
export const percent = (share) => `${Math.floor(100 * share + 1e-6)}%`;
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

const COLOURS = ["#0a53ad", "#7a1fa2", "#00707a", "#8a4b00", "#3b5b00", "#a3005c", "#37474f", "#3f2fd0"];
export const colourOf = (aircraft) => COLOURS[(aircraft - 1) % COLOURS.length];
