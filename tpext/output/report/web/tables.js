// The tables. A row with a place leads to it in the timeline.

import { causeLegend, rowsOfAll } from "./charts.js";
import { goToMeeting } from "./ranks.js";
import { allowed, bytes, count, duration, element, LATENCY_CAUSES, note, percent, shareBar } from "./text.js";
import { goTo } from "./viewer.js";

/** @import { Row, Trace } from "./data.js" */
/** @typedef {Record<string, (row: Row) => string | Node>} Columns the first holds the row's name */

const LONGEST_FRAMES = 5;

/** @typedef {(() => void) | null | false | undefined} Lead what a click does, if anything */

/** @param {HTMLElement} node @param {Lead} lead */
export function leading(node, lead) {
  if (!lead) return node;
  node.classList.add("leads");
  node.onclick = ({ target }) => {
    const selection = getSelection();
    const isSelecting = selection && !selection.isCollapsed && node.contains(selection.anchorNode);
    if (!isSelecting && !(/** @type {Element} */ (target).closest("label, details"))) lead();
  };
  return node;
}

/** @param {Trace} trace @param {Row} row @param {string} title what to call its place @returns {Lead} */
export const toPlace = (trace, { place }, title) => place && (() => goTo(trace, place, title));

/** @param {Row} row @returns {Lead} */
const toMeeting = ({ meeting }) => meeting !== null && (() => goToMeeting(meeting));

/** @param {Row[]} rows @param {Columns} columns @param {(row: Row) => Lead} [leadOf] */
export function table(rows, columns, leadOf) {
  const [first, ...others] = Object.values(columns);
  const line = (/** @type {Row} */ row) => {
    const lead = leadOf?.(row);
    const name = lead ? element("button", { className: "link" }, first(row)) : first(row);
    const cells = others.map((cell) => element("td", {}, cell(row)));
    return leading(element("tr", {}, element("td", { title: row.name ?? first(row) }, name), ...cells), lead);
  };
  const head = element("tr", {}, ...Object.keys(columns).map((title) => element("th", {}, title)));
  return element("div", { className: "scroll" }, element("table", {}, head, ...rows.map(line)));
}

/** A cell that is empty where the value is unknown. @param {string} column @param {(value: any) => string} format */
export const cellOf =
  (column, format = String) =>
  (/** @type {Row} */ row) =>
    row[column] === null ? "" : format(row[column]);

/** A bar on a scale that all traces share. @param {Trace[]} traces @param {string} panel @param {string} column */
function barOf(traces, panel, column) {
  const most = Math.max(...rowsOfAll(traces, panel).map((row) => row[column] ?? 0), 1);
  return (/** @type {Row} */ row) => shareBar([["accent", (row[column] ?? 0) / most]]);
}

/** @param {Row[]} rows @param {Trace[]} _traces @param {Trace} trace */
export function frameTable(rows, _traces, trace) {
  const columns = {
    "The longest": cellOf("frame"),
    "": cellOf("is_hitch", (isHitch) => (isHitch ? "hitch" : "")),
    "To the next": cellOf("dur", duration),
    Host: cellOf("host_dur", duration),
    Waiting: cellOf("wait_dur", duration),
    GPU: cellOf("gpu_dur", duration),
    "Paced by": cellOf("paced_by"),
  };
  const longest = rows.toSorted((a, b) => b.dur - a.dur).slice(0, LONGEST_FRAMES);
  return table(longest, columns, (row) => toPlace(trace, row, row.frame));
}

/** @param {Row[]} rows @param {Trace[]} _traces @param {Trace} trace */
export function latencyTable(rows, _traces, trace) {
  const range = (/** @type {Row} */ row) => allowed(row.p50_min, row.p50_max) || cellOf("p50", duration)(row);
  const isExact = rows.every((row) => row.p50_min === row.p50_max);
  /** @type {Columns} */
  const columns = {
    Stage: cellOf("label"),
    Count: cellOf("count", count),
    ...(isExact
      ? { Median: cellOf("p50", duration), p95: cellOf("p95", duration) }
      : { "Median, by the clocks": range }),
    "Queue idle": cellOf("idle_dur", duration),
    Causes: (row) => shareBar(LATENCY_CAUSES.map((cause) => [cause, row[cause] ?? 0])),
  };
  return [
    table(rows, columns, (row) =>
      toPlace(trace, row, `the longest idle time before ${row.label}, and that stage`),
    ),
    causeLegend(LATENCY_CAUSES),
  ];
}

/** @param {Row[]} rows @param {Trace[]} traces @param {Trace} trace */
export function kernelTable(rows, traces, trace) {
  const columns = {
    Stage: cellOf("label"),
    Count: cellOf("count", count),
    Median: cellOf("p50", duration),
    Share: cellOf("share", percent),
    Total: cellOf("dur", duration),
    "": barOf(traces, "kernels", "dur"),
  };
  return [table(rows, columns, (row) => toPlace(trace, row, `the longest ${row.label}`))];
}

/** @param {Row[]} rows @param {Trace[]} traces @param {Trace} trace */
export function operatorTable(rows, traces, trace) {
  const columns = {
    Operator: cellOf("label"),
    Calls: cellOf("calls", count),
    Host: cellOf("host_dur", duration),
    Share: cellOf("gpu_share", percent),
    GPU: cellOf("gpu_dur", duration),
    "": barOf(traces, "operators", "gpu_dur"),
  };
  return [table(rows, columns, (row) => toPlace(trace, row, `the longest stage of ${row.label}`))];
}

/** @param {Row[]} rows @param {Trace[]} traces @param {Trace} trace */
export function memoryTable(rows, traces, trace) {
  const columns = {
    Run: cellOf("phase"),
    New: cellOf("new_bytes", bytes),
    Freed: cellOf("freed_bytes", bytes),
    "At its end": cellOf("live_bytes", bytes),
    Peak: cellOf("peak_bytes", bytes),
    "": barOf(traces, "memory", "peak_bytes"),
  };
  return [table(rows, columns, (row) => toPlace(trace, row, row.phase))];
}

/** @param {Row[]} rows @param {Trace[]} _traces @param {Trace} trace */
export function pipelineTable(rows, _traces, trace) {
  /** @type {Columns} */
  const columns = {
    Pipeline: cellOf("label"),
    "Built in": (row) =>
      [row.phase, row.is_late && "late", row.is_async && "async"].filter(Boolean).join(", "),
    Build: cellOf("dur", duration),
    Stall: cellOf("stall_dur", duration),
    Uses: cellOf("calls", count),
  };
  return [
    table(rows, columns, (row) => toPlace(trace, row, `the build of ${row.label}, and its stall`)),
    note("A stall is inferred from work that started late. Pipelines that were built together share theirs."),
  ];
}

/** @param {Row[]} rows @param {Trace[]} traces */
export function rankTable(rows, traces) {
  /** @type {Columns} */
  const columns = {
    Trace: (row) => traces[row.side].name,
    Rank: cellOf("rank"),
    "Came last": cellOf("came_last", count),
    "Skew caused": cellOf("skew_dur", duration),
    "Own time a step": cellOf("own_dur", duration),
    "Over the median": cellOf("late_dur", duration),
    Cause: cellOf("cause"),
  };
  return table(rows, columns, toMeeting);
}

/** @param {Row[]} rows */
export function collectiveTable(rows) {
  /** @type {Columns} */
  const columns = {
    Collective: cellOf("collective"),
    Step: cellOf("step"),
    Size: cellOf("bytes", bytes),
    "Last rank": cellOf("last_rank"),
    Skew: cellOf("skew_dur", duration),
    Transfer: cellOf("transfer_dur", duration),
  };
  return table(rows, columns, toMeeting);
}
