// The head of a report, and its findings.

import { rowsOfAll } from "./charts.js";
import { leading } from "./tables.js";
import { allowed, copyable, count, duration, element, note, shareBar } from "./text.js";

/** @import { Row, Trace } from "./data.js" */

/** What each status of a clock means for a latency. @type {Record<string, string>} */
const CLOCKS = {
  exact: "Latencies are as measured.",
  bounded: "A latency may be off by that much.",
  one_sided: "Latencies have a bound on one side only.",
  unanchored: "Nothing ties them to the host's clock, so latencies are unknown.",
  inconsistent: "No one offset fits the trace, so latencies cannot be trusted.",
};

/** @param {Trace} trace */
export function overviewOf({ name, overview, faults }) {
  const range = overview.latency === null ? "" : allowed(overview.latency_min, overview.latency_max);
  const figures = [
    ["Source", overview.source],
    ["Length", duration(overview.dur)],
    ["GPU stages", count(overview.stages)],
    ["Median latency", overview.latency !== null && duration(overview.latency) + (range && ` (${range})`)],
    ["Guessed links", overview.guessed > 0 && count(overview.guessed)],
  ].filter(([, value]) => value);
  const clock = (/** @type {string} */ text) => {
    const meaning = CLOCKS[text.split(/,? /)[1]] ?? "";
    return element("p", { className: "clocks" }, `GPU clocks: ${text.replace("_", "-")}. ${meaning}`);
  };
  return [
    element("h1", {}, name),
    element(
      "dl",
      { className: "figures" },
      ...figures.map(([label, value]) =>
        element("div", {}, element("dt", {}, label), element("dd", {}, value)),
      ),
    ),
    ...overview.clocks.map(clock),
    faults !== "" && element("p", { className: "warning" }, faults),
  ];
}

/** @param {Row} row */
function stakeOf({ dur, saving_dur, step_dur }) {
  const [figure, meaning] =
    saving_dur === null
      ? [dur, "at stake"]
      : [saving_dur, step_dur === null ? "saved in the mean step" : "saved per step"];
  if (figure === null) return element("div");
  return element("div", { className: "stake" }, element("b", {}, duration(figure)), note(meaning));
}

/** The step before and after the fix. @param {Row} row @param {number} longest */
function effectOf({ step_dur, predicted_dur }, longest) {
  return element(
    "div",
    { className: "effect" },
    `Step now: ${duration(step_dur)}`,
    shareBar([["unknown", step_dur / longest]]),
    `After the fix: ${duration(predicted_dur)}`,
    shareBar([["residual", predicted_dur / longest]]),
  );
}

/** @param {Row[]} rows @param {Trace[]} traces @param {Trace} trace */
export function findingList(rows, traces, trace) {
  const longest = Math.max(...rowsOfAll(traces, "diagnose").map((row) => row.step_dur ?? 0));
  const item = (/** @type {Row} */ row) => {
    const said = element(
      "div",
      {},
      element(
        "p",
        {},
        `${row.summary} `,
        "place" in row && element("button", { className: "link" }, "Show in the timeline"),
      ),
      row.location !== null &&
        element("p", { className: "location" }, "At ", element("code", {}, row.location)),
      row.step_dur !== null && effectOf(row, longest),
      note(row.evidence, row.assumes && `. This assumes: ${row.assumes}.`),
      row.next_query && copyable(`tpext query ${row.next_query} ${trace.files}`, "code"),
    );
    return leading(element("li", {}, stakeOf(row), said), trace, row.place, row.summary);
  };
  return [element("ol", { className: "findings" }, ...rows.map(item))];
}
