// Puts the report's sections together, with a column for each trace.

import { changesOf } from "./changes.js";
import { drawCharts, frameChart, idleChart, latencyChart, memoryChart, peakChart } from "./charts.js";
import { unpackText } from "./data.js";
import { findingList, overviewOf } from "./findings.js";
import {
  collectiveTable,
  frameTable,
  kernelTable,
  latencyTable,
  memoryTable,
  operatorTable,
  pipelineTable,
  rankTable,
} from "./tables.js";
import { copyable, count, element, note } from "./text.js";
import { shareScale, timelineOf } from "./timeline.js";

/** @import { Panel, Report, Row, Trace } from "./data.js" */
/** @typedef {(HTMLElement | false)[]} Content */

const WIDE = ["changes", "diagnose", "timeline", "stragglers", "collectives"];

/** @type {Report} */
const { traces, queries, panels, changes, isAlike } = JSON.parse(await unpackText("data"));

/** @param {(trace: Trace) => Content} fill */
function sideBySide(fill, isNamed = traces.length > 1) {
  const side = (/** @type {Trace} */ trace) =>
    element("div", { className: "side" }, isNamed && element("h3", {}, trace.name), ...fill(trace));
  return element("div", { className: "sides" }, ...traces.map(side));
}

/** @param {string} query @param {string} title @param {Content} content */
function section(query, title, ...content) {
  const { command, sql } = queries[query];
  const texts = [command, sql].flatMap((text) => (text === null ? [] : copyable(text)));
  return element(
    "section",
    { id: query, className: WIDE.includes(query) ? "wide" : "" },
    element("h2", {}, title),
    ...content,
    texts.length > 0 && element("details", {}, element("summary", {}, "Query"), ...texts),
  );
}

/** One line, which opens to show all of a long reason. @param {string} query @param {string} title @param {string | null} reason */
function unfilled(query, title, reason) {
  const line = element("summary", {}, element("h2", {}, title), reason ?? "None in this trace.");
  return element("section", { id: query, className: "unfilled" }, element("details", {}, line));
}

/** @param {Panel} panel */
const restOf = ({ rows, more }) =>
  more > 0 && note(`The first ${rows.length} of ${count(rows.length + more)}.`);

/**
 * A section for each trace's rows of one query, or else for why there are none.
 * @param {string} query
 * @param {string} title
 * @param {(rows: Row[], traces: Trace[], trace: Trace) => Content} draw
 */
function panel(query, title, draw) {
  const own = traces.map((trace) => trace.panels[query]);
  if (own.every(({ rows }) => !rows.length)) return unfilled(query, title, own[0].lacks);
  const fill = (/** @type {Trace} */ trace) => {
    const { rows, lacks } = trace.panels[query];
    if (!rows.length) return [element("p", { className: "empty" }, lacks ?? "None.")];
    return [...draw(rows, traces, trace), restOf(trace.panels[query])];
  };
  return section(query, title, sideBySide(fill));
}

/** A section about all ranks. @param {string} query @param {string} title @param {(rows: Row[], traces: Trace[]) => HTMLElement} draw */
function jointPanel(query, title, draw) {
  const { rows, lacks } = panels[query];
  return rows.length
    ? section(query, title, draw(rows, traces), restOf(panels[query]))
    : unfilled(query, title, lacks);
}

/** @param {Row} found */
const changesPanel = (found) =>
  found.lacks
    ? unfilled("changes", "What changed", found.lacks)
    : section("changes", "What changed", ...changesOf(found, traces));

const viewers = sideBySide(timelineOf); // first, as other panels look up places in them
const sections = [
  ...(changes ? [changesPanel(changes)] : []),
  jointPanel("stragglers", "Ranks, by how long they kept the others waiting", rankTable),
  jointPanel("collectives", "Collectives with the largest skew", collectiveTable),
  panel("diagnose", "Findings", findingList),
  section(
    "timeline",
    "Timeline",
    isAlike && note("The timelines share one scale, and zoom together."),
    viewers,
  ),
  panel("frames", "Step or frame times", (...given) => [...frameChart(...given), frameTable(...given)]),
  panel("operators", "GPU time by operator", operatorTable),
  panel("kernels", "Top kernels", kernelTable),
  panel("latency", "Stages that left their queue idle longest", latencyTable),
  panel("latency_histogram", "Stages by launch latency, and its largest cause", latencyChart),
  panel("idle_causes", "Idle time between stages, by cause", idleChart),
  panel("memory_timeline", "Live GPU memory", memoryChart),
  panel("memory_peak", "Buffers alive at the peak", peakChart),
  panel("memory", "Memory for each run", memoryTable),
  panel("pipelines", "Pipelines", pipelineTable),
];
if (isAlike) shareScale();
const lines = sections.filter((one) => one.className === "unfilled");
const halves = sections.filter((one) => !one.className);
if (halves.length % 2) halves[0].className = "wide";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
document.title = `${traces.map((trace) => trace.name).join(", ")} · tpext`;
main.classList.toggle("several", traces.length > 1);
main.replaceChildren(
  element("header", {}, sideBySide(overviewOf, false)),
  ...sections.filter((one) => !lines.includes(one)),
  ...lines,
);
await drawCharts();
main.ariaBusy = "false";
