// The parts of a report that are text: its head, the findings and the tables.

import { causeLegend } from "./charts.js";
import { allowed, count, duration, element, LATENCY_CAUSES, note, percent, shareBar } from "./text.js";

/** @import { Row, Trace } from "./data.js" */

/** @param {Trace} trace */
export function overviewOf({ name, overview, faults }) {
  const range = overview.latency === null ? "" : allowed(overview.latency_min, overview.latency_max);
  const figures = [
    ["Source", overview.source],
    ["Length", duration(overview.dur)],
    ["GPU stages", count(overview.stages)],
    ["Median latency", overview.latency !== null && duration(overview.latency) + (range && ` (${range})`)],
    ["Clocks", overview.clocks],
    ["Guessed links", overview.guessed > 0 && count(overview.guessed)],
  ].filter(([, value]) => value);
  return [
    element("h1", {}, name),
    element(
      "dl",
      { className: "figures" },
      ...figures.map(([label, value]) =>
        element("div", {}, element("dt", {}, label), element("dd", {}, value)),
      ),
    ),
    faults !== "" && element("p", { className: "warning" }, faults),
  ];
}

/** @param {Row[]} rows */
export function findingList(rows) {
  const item = (/** @type {Row} */ row) =>
    element(
      "li",
      {},
      element(
        "span",
        { className: "stake", title: "The time at stake" },
        row.dur === null ? "–" : duration(row.dur),
      ),
      element(
        "div",
        {},
        element("p", {}, row.summary),
        note(`${row.evidence} · `, element("code", {}, `tpext query ${row.next_query}`)),
      ),
    );
  return [element("ol", { className: "findings" }, ...rows.map(item))];
}

/** A table of stages by name. @param {Row[]} rows @param {Record<string, (row: Row) => string | Node>} columns */
function stageTable(rows, columns) {
  const head = element(
    "tr",
    {},
    ...["Stage", ...Object.keys(columns)].map((title) => element("th", {}, title)),
  );
  const line = (/** @type {Row} */ row) =>
    element(
      "tr",
      {},
      element("td", { title: row.stage_name }, row.label),
      ...Object.values(columns).map((cell) => element("td", {}, cell(row))),
    );
  return element("div", { className: "scroll" }, element("table", {}, head, ...rows.map(line)));
}

/** @param {Row[]} rows */
export function latencyTable(rows) {
  const range = (/** @type {Row} */ row) => allowed(row.p50_min, row.p50_max);
  const isExact = rows.every((row) => row.p50_min === row.p50_max);
  const table = stageTable(rows, {
    Count: (row) => count(row.count),
    Median: (row) => duration(row.p50),
    ...(isExact ? { p95: (/** @type {Row} */ row) => duration(row.p95) } : { "By the clocks": range }),
    "Queue idle": (row) => duration(row.idle_dur),
    Causes: (row) => shareBar(LATENCY_CAUSES.map((cause) => [cause, row[cause] ?? 0])),
  });
  return [table, causeLegend(LATENCY_CAUSES)];
}

/** @param {Row[]} rows */
export function kernelTable(rows) {
  return [
    stageTable(rows, {
      Count: (row) => count(row.count),
      Median: (row) => duration(row.p50),
      Total: (row) => duration(row.dur),
      Share: (row) => percent(row.share),
      "": (row) => shareBar([["accent", row.share ?? 0]]),
    }),
  ];
}
