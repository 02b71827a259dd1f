// The head of a report.

import { allowed, count, duration, element } from "./text.js";

/** @import { Trace } from "./data.js" */

/** What each status of a clock means for a latency. @type {Record<string, string>} */
const CLOCKS = {
  exact: "Latencies are as measured.",
  bounded: "A latency may be off by that much.",
  one_sided: "Latencies have a bound on one side only.",
  unanchored: "Nothing ties them to the host's clock, so latencies are unknown.",
  inconsistent: "No one offset fits the trace, so latencies cannot be trusted.",
};

/** @param {Trace} trace */
export function overviewOf({ overview, faults }) {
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

/** What a reader must know of a job before its plan. Each rank's own head stands further down. @param {Trace[]} traces */
export function jobHeadOf(traces) {
  const alike = new Map(traces.map(({ faults }) => [faults, traces.filter((one) => one.faults === faults)]));
  alike.delete("");
  const who = (/** @type {Trace[]} */ own) =>
    own.length === traces.length ? "Each trace" : own.map(({ name }) => name).join(", ");
  return element(
    "div",
    { className: "side" },
    element("h1", {}, `${traces.length} traces: ${traces[0].name} to ${traces[traces.length - 1].name}`),
    ...[...alike].map(([faults, own]) => element("p", { className: "warning" }, `${who(own)}: ${faults}`)),
  );
}
