// What the timeline says about the chosen slice: its times, its line, its latency by cause and its edges.

import { briefly } from "./canvas.js";
import { causesIn, cut, lineOf, linkTo, noLineIn, stallOf } from "./stretch.js";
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

/** @import { Edge, Model, Row, Span } from "./data.js" */
/** @import { Jump } from "./stretch.js" */

const MOST_LISTED = 40;
const LONGEST_TITLE = 200;

/** A step's time is that until the next begins, as in the table of them. @param {Row} frame */
function aboutFrame({ dur, own_dur, host_dur, wait_dur, gpu_dur, paced_by, is_hitch }) {
  const parts = Object.entries({ host: host_dur, waiting: wait_dur, GPU: gpu_dur })
    .filter(([, time]) => time !== null)
    .map(([part, time]) => `${part} ${duration(time)}`);
  return [
    is_hitch && element("p", { className: "warning" }, "A hitch"),
    note([...parts, paced_by && `paced by ${paced_by}`].filter(Boolean).join(" · ")),
    duration(own_dur) !== duration(dur) &&
      note(`It takes ${duration(dur)} until the next begins. Its own mark ends after ${duration(own_dur)}.`),
  ];
}

/** @param {Span} span @param {Model} model */
function aboutSlice(span, model) {
  const { build, frame, edges } = span;
  const length = span.isOpen ? "never ended" : duration(span.end - span.ts);
  const launch = edges.find((edge) => edge.kind === "launch" && edge.to === span)?.from;
  const location = span.location ?? launch?.location;
  return element(
    "div",
    {},
    element("p", { className: "name", title: span.name }, cut(briefly(span.name), LONGEST_TITLE)),
    note([length, `on ${span.track.name}`, span.op].filter(Boolean).join(" · ")),
    ...(frame ? aboutFrame(frame) : []),
    build ? element("p", {}, "Pipeline ", element("b", {}, build.pipeline), ` was ${stallOf(build)}.`) : null,
    build?.first_use ? note(`first used by ${build.first_use}`) : null,
    lineOf(location) ?? (build || (edges.length > 0 && span.track.kind !== "queue") ? noLineIn(model) : null),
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

/**
 * The chosen slice; with none, the marked stretch.
 * @param {Model} model
 * @param {Span | undefined} span
 * @param {{ts: number, end: number} | undefined} marked
 * @param {Jump} jump
 * @returns {HTMLElement[]}
 */
export function describe(model, span, marked, jump) {
  if (!span && marked) return [causesIn(model, marked.ts, marked.end, jump)];
  if (!span) return [note("Choose a slice to see what it is, and what it waited for.")];
  if (span.about) {
    const [story, ...parts] = span.about();
    return [element("p", { className: "name" }, story), note(parts.join("; "))];
  }
  if (span.frame || span.track.kind === "phases")
    return [
      aboutSlice(span, model),
      causesIn(model, span.ts, span.ts + (span.frame?.dur ?? span.end - span.ts), jump),
    ];
  const stages = span.edges
    .filter((edge) => edge.kind === "launch" && edge.from === span)
    .map((edge) => edge.to);
  const incomingFirst = span.edges.toSorted((a, b) => Number(b.to === span) - Number(a.to === span));
  const listed = incomingFirst.slice(0, MOST_LISTED);
  const more = span.edges.length - listed.length + span.unlisted;
  const edges = element("ul", {}, ...listed.map((edge) => aboutEdge(span, edge, jump)));
  return [
    aboutSlice(span, model),
    aboutLatency(stages[0] ?? span, stages.length > 1 ? "Latency of its first stage" : "Latency", jump),
    element("div", {}, edges, more > 0 && note(`and ${count(more)} more`)),
  ].filter((part) => part !== null);
}
