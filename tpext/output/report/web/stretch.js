// What a stretch of time holds that can explain its length: a late pipeline, a finding, the longest calls.

import { briefly } from "./canvas.js";
import { count, duration, element, NO_STACKS, note } from "./text.js";

/** @import { Model, Row, Span } from "./data.js" */
/** @typedef {(span: Span) => void} Jump */

const MOST_CAUSES = 3;
const LEAST_SHARE = 0.05;
const LONGEST_LINK = 40;

/** @param {string} text @param {number} most */
export const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** @param {Span} span @param {Jump} jump */
export function linkTo(span, jump) {
  const name = span.build?.pipeline ?? span.name;
  return element(
    "button",
    { className: "link", title: name, onclick: () => jump(span) },
    cut(briefly(name), LONGEST_LINK),
  );
}

/** @param {string | null | undefined} location */
export const lineOf = (location) =>
  location ? element("p", { className: "where" }, "At ", element("code", {}, location)) : null;

/** Why something has no line. @param {Model} model */
export const noLineIn = ({ hasStacks }) =>
  note(hasStacks ? "No line: no stack of your own code was taken for this call." : NO_STACKS);

/** @param {Row} build */
export const stallOf = ({ is_late, stall_dur }) =>
  `built ${is_late ? "late, in the running loop" : "before the loop had been round once"}, and ` +
  (stall_dur ? `stalled it for ${duration(stall_dur)} (inferred)` : "stalled nothing");

/** @param {Model} model @param {number} ts @param {number} end @param {Jump} jump */
export function causesIn(model, ts, end, jump) {
  const least = (end - ts) * LEAST_SHARE;
  const overlap = (/** @type {number} */ from, /** @type {number} */ to) =>
    Math.min(to, end) - Math.max(from, ts);
  const builds = model.spans
    .filter(({ build }) => build && Math.min(overlap(build.ts, build.end_ts), build.stall_dur) > least)
    .sort((a, b) => b.build?.stall_dur - a.build?.stall_dur);
  // A finding is of this stretch if its example lies mostly within it. A priced one is about all steps, and its example
  // is only its longest, which a pipeline's stall would have made so.
  const findings = (model.findings ?? []).filter(
    ({ place: [from, to], name, isPriced }) =>
      overlap(from, to) > Math.max(least, (to - from) / 2) &&
      !(builds.length && (isPriced || name === "late_pipeline")),
  );
  const isCall = (/** @type {Span} */ span) =>
    span.track.kind !== "queue" && !span.build && (span.location || span.edges.length > 0);
  const calls = model.spans
    .filter((span) => overlap(span.ts, span.end) > least && isCall(span))
    .sort((a, b) => overlap(b.ts, b.end) - overlap(a.ts, a.end));
  const item = (
    /** @type {string | null | undefined} */ location,
    /** @type {(Node | string)[]} */ ...words
  ) => element("li", {}, ...words, lineOf(location));
  const items = [
    ...builds
      .slice(0, MOST_CAUSES)
      .map((span) =>
        item(span.location, "Pipeline ", linkTo(span, jump), ` was ${stallOf(span.build ?? {})}`),
      ),
    ...(builds.length > MOST_CAUSES
      ? [item(null, `and ${count(builds.length - MOST_CAUSES)} more pipelines`)]
      : []),
    ...findings
      .slice(0, MOST_CAUSES)
      .map(({ name, summary, location }) => item(location, element("b", {}, `${name}: `), summary ?? "")),
    ...calls
      .slice(0, MOST_CAUSES)
      .map((span) => item(span.location, linkTo(span, jump), ` took ${duration(span.end - span.ts)}`)),
  ];
  if (!items.length)
    return note("No pipeline, finding or single call that is drawn takes much of this time.");
  const hasLine = items.some((one) => one.querySelector(".where"));
  return element("div", { className: "within" }, element("ul", {}, ...items), !hasLine && noLineIn(model));
}
