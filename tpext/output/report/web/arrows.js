// The outline and the arrows of the chosen slice, and the marked stretch, over the timeline.

import { boxOf, xOf } from "./canvas.js";

/** @import { View } from "./canvas.js" */
/** @import { Edge, Span } from "./data.js" */

const MOST_ARROWS = 200;

/** @param {string} tag @param {Record<string, string | number>} attributes @param {SVGElement[]} children */
export function shape(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @param {View} view @param {Span} span @param {number} ts */
function pointOn(view, span, ts) {
  const { y, height } = boxOf(view, span);
  return [Math.min(Math.max(xOf(view, ts), -view.width), 2 * view.width), y + height / 2];
}

/**
 * A launch points from its start to its stage's. A wait points from the signal's end to where the waiter went on.
 * @param {View} view
 * @param {Span} from
 * @param {Edge} edge
 */
function arrow(view, from, { to, kind, evidence }) {
  const isLaunch = kind === "launch";
  const [x1, y1] = pointOn(view, from, isLaunch ? from.ts : from.end);
  const [x2, y2] = pointOn(view, to, isLaunch || to.track.kind === "queue" ? to.ts : to.end);
  const bend = Math.max(Math.min(Math.abs(x2 - x1) / 2, 80), 14);
  const lift = y1 === y2 ? 22 : 0;
  const d = `M${x1},${y1} C${x1 + bend},${y1 - lift} ${x2 - bend},${y2 - lift} ${x2 - 5},${y2}`;
  return shape(
    "g",
    { class: isLaunch ? "launch" : "wait", "data-from": from.name, "data-to": to.name },
    shape("path", { class: `arrow ${evidence === "guessed" ? "guessed" : ""}`, d }),
    shape("circle", { class: "tip", cx: x1, cy: y1, r: 2.5 }),
    shape("path", { class: "tip", d: `M${x2},${y2} l-8,-4 v8 z` }),
  );
}

/** A band behind the stretch that a finding or a row led to. @param {View} view @param {{ts: number, end: number}} place */
export function bandOf(view, { ts, end }) {
  const [x, right] = [Math.max(xOf(view, ts), -4), Math.min(xOf(view, end), view.width + 4)];
  return shape("rect", { class: "band", x, y: 18, width: Math.max(right - x, 2), height: "100%" });
}

/** @param {View} view @param {Span} span */
export function marksOf(view, span) {
  const isInView = span.end >= view.from && span.ts <= view.to;
  const arrows = span.edges
    .filter((edge) => edge.kind !== "barrier" || edge.stall !== 0) // it would only strike through its queue's labels
    .slice(0, MOST_ARROWS)
    .flatMap((edge) => (edge.from ? arrow(view, edge.from, edge) : []));
  return isInView ? [shape("rect", { class: "outline", ...boxOf(view, span) }), ...arrows] : arrows;
}
