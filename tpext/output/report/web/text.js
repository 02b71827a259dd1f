// Elements and units. Text only ever becomes a text node, so nothing in a trace can act as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string | null | false)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, properties);
  node.append(...children.filter((child) => child !== null && child !== false));
  return node;
}

/** @param {(Node | string | null | false)[]} children */
export const note = (...children) => element("p", { className: "note" }, ...children);

export const NO_STACKS =
  "This trace has no stacks for its calls, so it names no line of code. Recordings by tpext record and tpext run have them.";

/** @param {string} name a colour of report.css */
export const themed = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @param {() => void} redraw */
export const onThemeChange = (redraw) =>
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

/** @param {number} value @param {string[]} units */
function scaled(value, units) {
  let power = 0;
  while (power + 1 < units.length && Math.abs(value) >= 999.5 * 1000 ** power) power++;
  return `${Number((value / 1000 ** power).toPrecision(Math.abs(value) < 1000 ** (power + 1) ? 3 : 6))}\u00a0${units[power]}`;
}

/** @param {number} ns */
export const duration = (ns) => scaled(ns, ["ns", "µs", "ms", "s"]);

/** @param {number} size */
export const bytes = (size) => scaled(size, ["B", "kB", "MB", "GB", "TB"]);

/** @param {number} value */
export const count = (value) => value.toLocaleString("en-US");

/** @param {number | null} share */
export const percent = (share) => (share === null ? "" : `${(share * 100).toFixed(1)}%`);

/**
 * What the clocks allow a latency to be, or nothing if they are exact.
 * @param {number | null} least
 * @param {number | null} most
 */
export function allowed(least, most) {
  if (least === null) return most === null ? "unbounded" : `at most ${duration(most)}`;
  if (most === null) return `at least ${duration(least)}`;
  return least === most ? "" : `${duration(least)} to ${duration(most)}`;
}

/** @type {Record<string, string>} */
export const CAUSES = {
  host: "not yet launched",
  host_call: "host call",
  queued: "queued",
  sync_wait: "sync wait",
  residual: "residual",
  unknown: "unknown",
};

export const LATENCY_CAUSES = ["host_call", "queued", "sync_wait", "residual"];

/** @param {string} colour @param {string} label */
export function legendItem(colour, label) {
  const swatch = element("span", { className: "swatch" });
  swatch.style.background = `var(--${colour})`;
  return element("span", {}, swatch, label);
}

/** @param {[colour: string, share: number][]} parts */
export function shareBar(parts) {
  const pieces = parts.map(([colour, share]) => {
    const piece = element("span", { title: `${CAUSES[colour] ?? ""} ${percent(share)}` });
    Object.assign(piece.style, { background: `var(--${colour})`, width: `${share * 100}%` });
    return piece;
  });
  return element("div", { className: "bar" }, ...pieces);
}

/** A command or a query, with a button that copies it. @param {string} text @param {"code" | "pre"} tag */
export function copyable(text, tag = "pre") {
  const shown = element(tag, {}, text);
  const button = element("button", {}, "Copy");
  button.onclick = async (event) => {
    event.stopPropagation();
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(shown);
      button.textContent = "Press Ctrl+C";
    }
    setTimeout(() => button.replaceChildren("Copy"), 2000);
  };
  return element("div", { className: "copyable" }, shown, button);
}
