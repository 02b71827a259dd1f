// Keeps what the reader sees in the browser's history, so that Back returns to it and a reload keeps it.

/** @typedef {{save: () => any, load: (state: any) => void}} Part */

const PAUSE_MS = 350; // browsers refuse more than about three changes of the history a second

/** @type {Part[]} */
const parts = [];
/** Tells this report from another that was written to the same file. */
let edition = 0;
let timer = 0;

/** @param {Part} part */
export const keep = (part) => parts.push(part);

const snapshot = () => ({ edition, scrollY, parts: parts.map((part) => part.save()) });

function store() {
  clearTimeout(timer);
  timer = 0;
  if (edition) history.replaceState(snapshot(), "");
}

/** Something that is kept has changed. */
export function changed() {
  timer ||= setTimeout(store, PAUSE_MS);
}

/** Takes the reader somewhere else, from where Back returns. @param {() => void} go */
export function visit(go) {
  store();
  go();
  history.pushState(snapshot(), "");
}

function restore() {
  const { state } = history;
  if (state?.edition !== edition) return;
  for (const [at, part] of parts.entries()) part.load(state.parts[at]);
  scrollTo(0, state.scrollY);
}

/** Once the page is whole. @param {string} data the report's, as text */
export function resume(data) {
  edition = data.length;
  history.scrollRestoration = "manual";
  restore();
  addEventListener("popstate", restore);
  addEventListener("scroll", changed);
  addEventListener("beforeunload", store);
}
