// Puts the report's sections together, with a column for each trace.

import { drawCharts, idleChart, latencyChart, memoryChart, peakChart } from "./charts.js";
import { unpackText } from "./data.js";
import { findingList, kernelTable, latencyTable, overviewOf } from "./tables.js";
import { count, element, note } from "./text.js";
import { timelineOf } from "./timeline.js";

/** @import { Report, Row, Trace } from "./data.js" */
/** @typedef {(HTMLElement | false)[]} Content */

/** @type {Report} */
const { traces, queries } = JSON.parse(await unpackText("data"));

/** @param {(trace: Trace) => Content} fill */
function sideBySide(fill, isNamed = traces.length > 1) {
  const side = (/** @type {Trace} */ trace) =>
    element("div", { className: "side" }, isNamed && element("h3", {}, trace.name), ...fill(trace));
  return element("div", { className: "sides" }, ...traces.map(side));
}

/** @param {string} query @param {string} title @param {(trace: Trace) => Content} fill */
function section(query, title, fill) {
  const { command, sql } = queries[query];
  return element(
    "section",
    { id: query, className: ["diagnose", "timeline"].includes(query) ? "wide" : "" },
    element("h2", {}, title),
    sideBySide(fill),
    element(
      "details",
      {},
      element("summary", {}, "Query"),
      command !== null && element("pre", {}, command),
      element("pre", {}, sql),
    ),
  );
}

/**
 * A section for the rows of one query, or else for why there are none.
 * @param {string} query
 * @param {string} title
 * @param {(rows: Row[], traces: Trace[], trace: Trace) => Content} draw
 */
function panel(query, title, draw) {
  return section(query, title, (trace) => {
    const { rows, more, lacks } = trace.panels[query];
    if (!rows.length) return [element("p", { className: "empty" }, lacks ?? "None.")];
    return [
      ...draw(rows, traces, trace),
      more > 0 && note(`The first ${rows.length} of ${count(rows.length + more)}.`),
    ];
  });
}

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
document.title = `${traces.map((trace) => trace.name).join(", ")} · tpext`;
main.classList.toggle("several", traces.length > 1);
main.replaceChildren(
  element("header", {}, sideBySide(overviewOf, false)),
  panel("diagnose", "Findings", findingList),
  section("timeline", "Timeline", timelineOf),
  panel("latency_histogram", "Stages by launch latency, and its largest cause", latencyChart),
  panel("idle_causes", "Idle time between stages, by cause", idleChart),
  panel("latency", "Stages that left their queue idle longest", latencyTable),
  panel("kernels", "Top kernels", kernelTable),
  panel("memory_timeline", "Live GPU memory", memoryChart),
  panel("memory_peak", "Buffers alive at the peak", peakChart),
);
await drawCharts();
main.ariaBusy = "false";
