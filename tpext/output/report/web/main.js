// Puts the report's sections together, with a column for each trace.

import { changesOf } from "./changes.js";
import { drawCharts, frameChart, idleChart, latencyChart, memoryChart, peakChart } from "./charts.js";
import { unpackText } from "./data.js";
import { jobHeadOf, overviewOf } from "./head.js";
import { resume } from "./history.js";
import { planOf } from "./plan.js";
import { allRanksOf, readMeetings } from "./ranks.js";
import { efficiencyOf } from "./roofline.js";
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
import { shareScale, timelineOf } from "./viewer.js";

/** @import { Panel, Report, Row, Trace } from "./data.js" */
/** @typedef {(HTMLElement | false)[]} Content */

const WIDE = ["changes", "diagnose", "timeline", "stragglers", "collectives", "efficiency", "traces"];

const data = await unpackText("data");
/** @type {Report} */
const { traces, queries, plans, meetings: arrivals, panels, changes, isAlike, isAligned } = JSON.parse(data);
const isJob = traces.length > 1 && panels.stragglers.rows.length > 0;

/** @param {(trace: Trace) => Content} fill */
function sideBySide(fill, isNamed = traces.length > 1) {
  const side = (/** @type {Trace} */ trace) =>
    element("div", { className: "side" }, isNamed && element("h3", {}, trace.name), ...fill(trace));
  return element("div", { className: "sides" }, ...traces.map(side));
}

/** @param {string} query @param {string} title @param {Content} content */
function section(query, title, ...content) {
  const { command, sql } = queries[query] ?? { command: null, sql: null };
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
    return [...draw(rows, traces, trace), query !== "efficiency" && restOf(trace.panels[query])];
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

/** @param {Row} plan */
function planSide(plan) {
  const names = plan.sides.map((/** @type {number} */ side) => traces[side].name).join(", ");
  const title = plan.ranks
    ? `A job of ${count(plan.ranks)} ranks${plans.length > 1 ? `: ${names}` : ""}`
    : names;
  const isNamed = plans.length > 1 || plan.ranks > 0;
  return element("div", { className: "side" }, isNamed && element("h3", {}, title), ...planOf(plan, traces));
}

/** @type {Row[]} */
const findings = plans.flatMap((plan) =>
  Object.entries(plan.sections).flatMap(([name, { rows }]) => (name === "bounds" ? [] : rows)),
);
// First, as other panels look up places in them.
const viewers = sideBySide((trace) =>
  timelineOf(
    trace,
    findings.filter((row) => row.place && traces[row.side] === trace),
  ),
);
if (isAlike) shareScale();
readMeetings(arrivals, traces);
const shared = isAligned
  ? "The timelines show the same moment, on the job's clock, which the ends of collectives set."
  : "The timelines share one scale, and zoom together.";
const sections = [
  ...(changes ? [changesPanel(changes)] : []),
  section("diagnose", "Plan", element("div", { className: "sides" }, ...plans.map(planSide))),
  jointPanel("stragglers", "Ranks, by how long they kept the others waiting", rankTable),
  jointPanel("collectives", "Collectives with the largest skew", collectiveTable),
  section("timeline", "Timeline", isAlike && note(shared), isAligned && allRanksOf(traces), viewers),
  panel("frames", "Step or frame times", (...given) => [...frameChart(...given), frameTable(...given)]),
  panel("operators", "GPU time by operator", operatorTable),
  panel("kernels", "Top kernels", kernelTable),
  panel("efficiency", "Operators against the GPU's limits", efficiencyOf),
  panel("latency", "Stages that left their queue idle longest", latencyTable),
  panel("latency_histogram", "Stages by launch latency, and its largest cause", latencyChart),
  panel("idle_causes", "Idle time between stages, by cause", idleChart),
  panel("memory_timeline", "Live GPU memory", memoryChart),
  panel("memory_peak", "Buffers alive at the peak", peakChart),
  panel("memory", "Memory for each run", memoryTable),
  panel("pipelines", "Pipelines", pipelineTable),
  ...(isJob ? [section("traces", "The traces", sideBySide(overviewOf))] : []),
];
const lines = sections.filter((one) => one.className === "unfilled");
// Of an odd number of half-wide sections in a row, the first takes a whole line.
/** @type {HTMLElement[][]} */
const runs = [[]];
for (const one of sections.filter((one) => !lines.includes(one)))
  if (one.className) runs.push([]);
  else runs[runs.length - 1].push(one);
for (const halves of runs) if (halves.length % 2) halves[0].className = "wide";

const headOf = (/** @type {Trace} */ trace) => [element("h1", {}, trace.name), ...overviewOf(trace)];
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
document.title = `${traces.map((trace) => trace.name).join(", ")} · tpext`;
main.classList.toggle("several", traces.length > 1);
main.replaceChildren(
  element("header", {}, isJob ? jobHeadOf(traces) : sideBySide(headOf, false)),
  ...sections.filter((one) => !lines.includes(one)),
  ...lines,
);
resume(data);
await drawCharts();
main.ariaBusy = "false";
