// The mouse, the keys and the buttons that move a timeline.

import { NAMED_LANE, spanAt } from "./canvas.js";
import { visit } from "./history.js";
import { searchBox } from "./search.js";
import { duration, element } from "./text.js";

/** @import { Timeline } from "./timeline.js" */

const DRAG_PIXELS = 4;

/** The timeline that the keys move, wherever the focus is: the one used last. @type {{timeline?: Timeline}} */
export const keyboard = {};

/** @param {Timeline} timeline @param {HTMLElement} area where a click or the focus gives it the keys */
export function listenTo(timeline, area) {
  for (const event of ["pointerdown", "focusin"])
    area.addEventListener(event, () => Object.assign(keyboard, { timeline }));
  const { node, view } = timeline;
  const under = (/** @type {MouseEvent} */ event) =>
    spanAt(timeline.model, view, event.offsetX, event.offsetY);
  /** @type {{x: number, hasMoved: boolean} | null} */
  let drag = null;
  node.onpointerdown = (event) => {
    drag = { x: event.clientX, hasMoved: false };
    node.setPointerCapture(event.pointerId);
  };
  node.onpointermove = (event) => {
    if (!drag) {
      const span = under(event);
      node.title = span ? `${span.name}\n${duration(span.end - span.ts)}` : "";
      node.style.cursor = span ? "pointer" : "";
    } else if (drag.hasMoved || Math.abs(event.clientX - drag.x) > DRAG_PIXELS) {
      timeline.pan(drag.x - event.clientX);
      drag = { x: event.clientX, hasMoved: true };
    }
  };
  node.onpointerup = (event) => {
    if (drag && !drag.hasMoved) timeline.choose(under(event));
    drag = null;
  };
  node.onpointercancel = () => {
    drag = null;
  };
  node.ondblclick = () => timeline.chosen && timeline.jump(timeline.chosen, true);
  const wheel = (/** @type {WheelEvent} */ event) => {
    if (event.ctrlKey || event.metaKey)
      timeline.zoom(Math.exp(Math.max(Math.min(event.deltaY, 40), -40) / 100), event.offsetX);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) timeline.pan(event.deltaX);
    else return; // the page scrolls
    event.preventDefault();
  };
  node.addEventListener("wheel", wheel, { passive: false });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { timeline } = keyboard;
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (!timeline || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = (/** @type {number} */ by) => {
    const { chosen, model } = timeline;
    const lane = chosen?.track.lanes[chosen.lane];
    const next =
      chosen && lane
        ? lane[lane.indexOf(chosen) + by]
        : model.spans.find((span) => span.ts >= timeline.view.from);
    if (next) timeline.jump(next);
  };
  /** @type {Record<string, () => void>} */
  const actions = {
    w: () => timeline.zoom(2 / 3),
    s: () => timeline.zoom(3 / 2),
    a: () => timeline.pan(-timeline.view.width / 8),
    d: () => timeline.pan(timeline.view.width / 8),
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    Escape: () => timeline.clear(),
  };
  const action = actions[event.key] ?? actions[event.key.toLowerCase()];
  if (!action) return;
  action();
  event.preventDefault();
}

addEventListener("keydown", onKey);

/** @param {string[]} keys @param {string} effect */
const hint = (keys, effect) =>
  element("span", {}, ...keys.map((key) => element("kbd", {}, key)), ` ${effect}`);

export const keyHints = () =>
  element(
    "p",
    { className: "note legend keys" },
    hint(["W", "S"], "or Ctrl + wheel to zoom"),
    hint(["A", "D"], "or drag to pan"),
    hint(["←", "→"], "next slice"),
    hint(["Esc"], "clear"),
    element("span", {}, "A dashed arrow is a guess."),
  );

/** @param {Timeline} timeline */
export function toolsOf(timeline) {
  const { phases, tracks } = timeline.model;
  const taller = element("button", { ariaPressed: "false" }, "Taller rows");
  taller.onclick = () => {
    taller.ariaPressed = String(taller.ariaPressed === "false");
    timeline.arrange(taller.ariaPressed === "true");
  };
  const menu = element(
    "select",
    { ariaLabel: "Go to a phase" },
    new Option("Go to phase", ""),
    ...phases.map((phase, at) => new Option(phase.name, `${at}`)),
  );
  // The arrow keys walk through the menu, so it keeps its choice and the focus. It lets go once the view moves on.
  let isByKey = false;
  menu.onkeydown = menu.onpointerdown = (/** @type {Event} */ { type }) => {
    isByKey = type === "keydown";
  };
  menu.onchange = () => {
    const { value } = menu;
    if (!value) return;
    const show = () => timeline.showPhase(phases[Number(value)]);
    if (isByKey) show();
    else visit(show);
    menu.value = value;
    if (!isByKey) timeline.node.focus();
  };
  timeline.onMove = () => {
    menu.value = "";
  };
  return element(
    "div",
    { className: "tools" },
    element("button", { ariaLabel: "Zoom in", onclick: () => timeline.zoom(1 / 2) }, "+"),
    element("button", { ariaLabel: "Zoom out", onclick: () => timeline.zoom(2) }, "−"),
    element("button", { onclick: () => timeline.showAll() }, "Show all"),
    tracks.some((track) => track.laneHeight < NAMED_LANE) && taller,
    phases.length > 0 && menu,
    ...searchBox(timeline),
  );
}
