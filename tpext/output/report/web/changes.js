// What changed from the first of two traces to the second, as `tpext diff` finds it.

import { table, toPlace } from "./tables.js";
import { bytes, count, duration, element, legendItem, note, shareBar } from "./text.js";
import { lastPlaceOf } from "./viewer.js";

/** @import { Row, Trace } from "./data.js" */
/** @import { Lead } from "./tables.js" */

/** @type {Record<string, (value: number) => string>} */
const UNITS = { ns: duration, bytes, count };
/** @type {Record<string, string>} */
const VERDICTS = { clock: "within the clock bounds", noise: "within the noise" };

/** @param {Row} row @param {string} column */
const amount = (row, column) => UNITS[row.unit ?? "ns"](row[column]);

/** @param {Row} row */
const signed = (row) => `${row.delta > 0 ? "+" : ""}${amount(row, "delta")}`;

/** @param {Row} row */
function moved(row) {
  const share = (100 * row.delta) / Math.abs(row.base);
  return share && Math.abs(share) < 900
    ? `${signed(row)} (${share > 0 ? "+" : ""}${share.toFixed(1)}%)`
    : signed(row);
}

/** Bars of one unit share a scale. @param {Row[]} rows @param {string} title @param {(row: Row) => string} name @param {(row: Row) => Lead} [target] */
function changeTable(rows, title, name, target) {
  const bars = (/** @type {Row} */ row) => {
    const alike = rows.filter((other) => other.unit === row.unit);
    const most = Math.max(...alike.flatMap((other) => [other.base, other.new]), 1);
    const [base, after] = [row.base, row.new].map((value) => Math.max(value, 0) / most);
    return element(
      "div",
      { className: "pair" },
      shareBar([["unknown", base]]),
      shareBar([["accent", after]]),
    );
  };
  const verdict = (/** @type {Row} */ row) =>
    element(
      "span",
      { className: row.verdict === "worse" ? "warning" : "" },
      VERDICTS[row.verdict] ?? row.verdict ?? "",
    );
  return table(
    rows,
    {
      [title]: name,
      Base: (row) => amount(row, "base"),
      New: (row) => amount(row, "new"),
      Change: moved,
      "": bars,
      " ": verdict,
    },
    target,
  );
}

/** @param {Row} changes @param {Trace[]} traces */
export function changesOf(changes, traces) {
  const { headline, totals, base } = changes;
  // A name leads into the trace that has more of it.
  const holder = (/** @type {Row} */ row) => traces[row.delta > 0 ? 1 : 0];
  const placed = (/** @type {Row} */ row) => ({ ...row, place: lastPlaceOf(holder(row), row.name) });
  const [path, parts] = [changes.path.map(placed), changes.parts.map(placed)];
  const target = (/** @type {Row} */ row) => toPlace(holder(row), row, `the last ${row.name} that is drawn`);
  const side = (/** @type {Row} */ { runs, kind, warmups }, /** @type {number} */ at) =>
    `${traces[at].name}, ${count(runs)} ${kind}${runs === 1 ? "" : "s"}${warmups ? ` after ${warmups} of warm-up` : ""}`;
  const onPath = (/** @type {Row} */ row) =>
    `${row.kind}: ${row.name}${row.location ? `, at ${row.location}` : ""}`;
  const isSingle = Math.min(base.runs, changes.new.runs) < 2;
  return [
    ...headline.map((/** @type {string} */ line) => element("p", { className: "headline" }, line)),
    element(
      "p",
      { className: "legend" },
      legendItem("unknown", `Base: ${side(base, 0)}`),
      legendItem("accent", `New: ${side(changes.new, 1)}`),
    ),
    element(
      "div",
      { className: "sides changes" },
      changeTable(
        totals.filter((/** @type {Row} */ row) => row.base || row.new),
        "Metric",
        (row) => row.metric,
      ),
      (path.length > 0 || parts.length > 0) &&
        element(
          "div",
          { className: "side" },
          path.length > 0 && table(path, { "Most on the critical path": onPath, Change: signed }, target),
          parts.length > 0 &&
            changeTable(
              parts,
              "Most by name",
              (row) => `${row.metric.replace(".p50", "")} of ${row.name ?? `an unnamed ${row.of}`}`,
              target,
            ),
        ),
    ),
    note(
      isSingle
        ? "A side with one run has no known spread, so no change of time is clear."
        : `Times and counts are for one ${base.kind}.`,
    ),
  ];
}
