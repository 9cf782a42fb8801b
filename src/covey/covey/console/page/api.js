// The console's state, kept up to date, and its operations.

const PERIOD_MS = 100, LOST_MS = 2000, OLD_S = 5;

export const state = { version: 0 };
// What only this page knows.
export const ui = { face: "mission", tab: null, picked: null, heardMs: performance.now(), refusal: "" };

function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  sessionStorage.token = location.hash.slice("#token=".length);
  history.replaceState(null, "", location.pathname);
}

takeToken();
addEventListener("hashchange", takeToken); // a link pasted into the open page

export function ask(path, options = {}) {
  const headers = { authorization: `Bearer ${sessionStorage.token ?? "-"}`, ...options.headers };
  return fetch(`api/${path}`, { ...options, headers });
}

let draw = () => {}, isDue = false, latest = 0;

export function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    draw();
  });
}

export const setUi = (changes) => (Object.assign(ui, changes), redraw());

async function refresh() {
  const number = ++latest;
  try {
    const response = await ask(`state?since=${state.version}`, { signal: AbortSignal.timeout(10_000) });
    const news = await response.json();
    ui.refusal = news.problems?.[0] ?? "";
    if (response.ok && number > (ui.number ?? 0)) {
      const gist = ({ version, session, checks }) => JSON.stringify([version, { ...session, quiet_s: 0 }, checks]);
      if (gist(news) !== gist(state) || staleS()) redraw();
      Object.assign(state, news);
      Object.assign(ui, { number, heardMs: performance.now() });
    }
  } catch {
    // Its age shows on the page.
  }
}

export async function follow(render) {
  draw = render;
  setInterval(redraw, 1000);
  for (;;) await Promise.all([refresh(), new Promise((done) => setTimeout(done, PERIOD_MS))]);
}

// Seconds for which the picture has stood still when it should have moved; otherwise 0.
export function staleS() {
  const silentMs = performance.now() - ui.heardMs, quietS = state.session?.quiet_s ?? 0;
  return silentMs > LOST_MS || quietS > OLD_S ? silentMs / 1000 + quietS : 0;
}

export const ageS = (stampS) => state.session.now_s - stampS + staleS();
export const isOld = (stampS) => ageS(stampS) > OLD_S;

let toastTimer;

export function toast(text, isRefusal = false) {
  const node = document.getElementById("toast"), clear = () => (node.textContent = "");
  Object.assign(node, { textContent: text, className: isRefusal ? "refused" : "", onclick: clear });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(clear, isRefusal ? 15_000 : 4000);
}

async function attempt(path, options) {
  try {
    const response = await ask(path, options);
    if (response.ok) return response;
    toast((await response.json()).problems.join("\n"), true);
  } catch {
    toast("The console did not answer. That may not have been done.", true);
  }
}

// The answer, or nothing once the refusal has been shown.
async function change(path, options, done = "") {
  const answer = await (await attempt(path, options))?.json();
  if (answer && (done || document.querySelector("#toast.refused"))) toast(done); // an old refusal would seem to be this one's
  await refresh();
  redraw();
  return answer;
}

export const tell = (operation, fields = {}, done) =>
  change(operation, { method: "POST", body: JSON.stringify(fields), headers: { "content-type": "application/json" } }, done);

export const upload = (file) => change(`files/${encodeURIComponent(file.name)}`, { method: "PUT", body: file });

export async function download(name) {
  toast(`Preparing ${name}…`);
  const content = await (await attempt(`export?file=${name}`))?.blob();
  if (!content) return;
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  toast(`Saved ${name}.`);
}
