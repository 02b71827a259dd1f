// What the timeline says about the chosen slice: its times, its latency by cause and its edges.

import { briefly } from "./canvas.js";
import {
  allowed,
  CAUSES,
  count,
  duration,
  element,
  LATENCY_CAUSES,
  legendItem,
  note,
  shareBar,
} from "./text.js";

/** @import { Edge, Span } from "./data.js" */
/** @typedef {(span: Span) => void} Jump */

const MOST_LISTED = 40;
const LONGEST_LINK = 32;
const LONGEST_TITLE = 100;

/** @param {string} text @param {number} most */
const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** @param {Span} span @param {Jump} jump */
function linkTo(span, jump) {
  const label = cut(briefly(span.name), LONGEST_LINK);
  return element("button", { className: "link", title: span.name, onclick: () => jump(span) }, label);
}

/** @param {Span} span */
function aboutSlice(span) {
  const length = span.isOpen ? "never ended" : duration(span.end - span.ts);
  return element(
    "div",
    {},
    element("p", { className: "name", title: span.name }, cut(briefly(span.name), LONGEST_TITLE)),
    note([length, `on ${span.track.name}`, span.op].filter(Boolean).join(" · ")),
    note(`starts at +${count(span.ts)} ns`),
  );
}

/** @param {Span} stage @param {string} title @param {Jump} jump */
function aboutLatency({ latency, blocker }, title, jump) {
  if (!latency) return null;
  const range = allowed(latency.least, latency.most);
  const head = element(
    "p",
    {},
    element("b", {}, `${title} ${duration(latency.total)}`),
    range && ` (by the clocks: ${range})`,
  );
  if (latency.total < 0) {
    return element(
      "div",
      {},
      head,
      element("p", { className: "warning" }, "It starts before its launch: a clock fault."),
    );
  }
  const items = LATENCY_CAUSES.map((cause) =>
    legendItem(cause, `${CAUSES[cause]} ${duration(latency[cause])}`),
  );
  return element(
    "div",
    { className: "causes" },
    head,
    shareBar(LATENCY_CAUSES.map((cause) => [cause, latency[cause] / (latency.total || 1)])),
    element("p", { className: "legend" }, ...items),
    blocker?.track.kind === "queue" && note("last held up by ", linkTo(blocker, jump)),
  );
}

/** @param {Span} span @param {Edge} edge @param {Jump} jump */
function aboutEdge(span, edge, jump) {
  const isIncoming = edge.to === span;
  const other = isIncoming ? edge.from : edge.to;
  const verbs = edge.kind === "launch" ? ["Launched by", "Launched"] : ["Waited for", "Released"];
  const wait =
    edge.kind === "launch"
      ? []
      : [edge.kind !== "unknown" && edge.kind, edge.stall !== null && `stalled ${duration(edge.stall)}`];
  return element(
    "li",
    {},
    `${verbs[isIncoming ? 0 : 1]} `,
    other
      ? linkTo(other, jump)
      : edge.isKnown
        ? "a slice that is not drawn"
        : "a signal that the trace does not name",
    element(
      "span",
      { className: "note", title: edge.method },
      ` · ${[...wait, edge.evidence].filter(Boolean).join(", ")}`,
    ),
  );
}

/** @param {Span | undefined} span @param {Jump} jump @returns {HTMLElement[]} */
export function describe(span, jump) {
  if (!span) return [note("Choose a launch or a stage to see its arrows, and its latency by cause.")];
  const stages = span.edges
    .filter((edge) => edge.kind === "launch" && edge.from === span)
    .map((edge) => edge.to);
  const incomingFirst = span.edges.toSorted((a, b) => Number(b.to === span) - Number(a.to === span));
  const listed = incomingFirst.slice(0, MOST_LISTED);
  const more = span.edges.length - listed.length + span.unlisted;
  const edges = element("ul", {}, ...listed.map((edge) => aboutEdge(span, edge, jump)));
  return [
    aboutSlice(span),
    aboutLatency(stages[0] ?? span, stages.length > 1 ? "Latency of its first stage" : "Latency", jump),
    element("div", {}, edges, more > 0 && note(`and ${count(more)} more`)),
  ].filter((part) => part !== null);
}
