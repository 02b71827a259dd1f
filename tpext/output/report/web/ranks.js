// A job's collectives: who waited for whom, on a timeline of all ranks and on that of each.

import { listenTo, toolsOf } from "./controls.js";
import { modelOf, newSpan, newTrack, place } from "./data.js";
import { keep, visit } from "./history.js";
import { duration, element, legendItem } from "./text.js";
import { Timeline } from "./timeline.js";
import { reveal, timelines } from "./viewer.js";

/** @import { Row, Span, Trace } from "./data.js" */

/**
 * @typedef {object} Arrival one rank at one collective
 * @property {Trace} trace
 * @property {string} rank
 * @property {number} ts as its timeline counts
 * @property {number} wait until the last came
 * @property {number} end
 * @property {Span} [span] on the timeline of all ranks
 */

/** @typedef {{name: string, isBlamed: boolean, arrivals: Arrival[]}} Meeting the last to arrive is last */

/** @type {Meeting[]} */
const meetings = [];
/** @type {{all?: Timeline}} */
const job = {};

/** @param {Row[]} packed @param {Trace[]} traces */
export function readMeetings(packed, traces) {
  for (const { name, isBlamed, members } of packed) {
    const arrivals = members.map((/** @type {number[]} */ [side, rank, start, wait, dur]) => {
      const trace = traces[side];
      const ts = start - trace.timeline.shift;
      return { trace, rank: rank === null ? trace.name : `rank ${rank}`, ts, wait, end: ts + dur };
    });
    meetings.push({ name, isBlamed, arrivals });
  }
}

/** @param {Meeting} meeting */
const lastOf = ({ arrivals }) => arrivals[arrivals.length - 1];

/** @param {Meeting} meeting */
function storyOf(meeting) {
  const { name, isBlamed, arrivals } = meeting;
  const doubt = isBlamed ? "" : " It may have waited for a rank whose trace is missing.";
  return `${name}: ${lastOf(meeting).rank} came last, ${duration(arrivals[0].wait)} after ${arrivals[0].rank}.${doubt}`;
}

/** @param {Meeting} meeting @param {Arrival} arrival */
function partOf(meeting, { rank, wait, ts, end }) {
  const last = lastOf(meeting).rank;
  return rank === last
    ? `${rank} comes last`
    : `${rank} waits ${duration(Math.min(wait, end - ts))} for ${last}`;
}

/** One row for each trace, on the job's clock. @param {Trace[]} traces @returns {HTMLElement} */
export function allRanksOf(traces) {
  const tracks = traces.map((trace) => {
    const own = meetings.flatMap((meeting) =>
      meeting.arrivals.filter((one) => one.trace === trace).map((arrival) => ({ meeting, arrival })),
    );
    const track = newTrack(
      [...new Set([...own.map(({ arrival }) => arrival.rank), trace.name])].join(" · "),
      "rank",
    );
    const model = timelines.get(trace)?.model;
    const starts = new Set(own.map(({ arrival }) => arrival.ts));
    for (const stage of model?.spans ?? [])
      if (stage.track.kind === "queue" && !starts.has(stage.ts))
        place({ ...newSpan(track, stage.name, stage.ts, stage.end - stage.ts), colour: "work" }, 0);
    track.rest = (model?.tracks ?? []).flatMap(({ kind, rest }) => (kind === "queue" ? rest : []));
    /** @type {Span[]} */
    const spans = [];
    for (const { meeting, arrival } of own) {
      const { ts, end } = arrival;
      const came = Math.min(ts + arrival.wait, end);
      const about = () => [storyOf(meeting), ...meeting.arrivals.map((one) => partOf(meeting, one))];
      arrival.span = { ...newSpan(track, meeting.name, came, end - came), colour: "transfer", about };
      spans.push(arrival.span);
      if (came > ts)
        spans.push({
          ...newSpan(track, `waits for ${lastOf(meeting).rank}`, ts, came - ts),
          colour: "waiting",
          about,
        });
    }
    for (const span of spans.sort((a, b) => a.ts - b.ts)) place(span, 1);
    return track;
  });
  const timeline = new Timeline(modelOf(tracks), "ranks");
  job.all = timeline;
  const peers = [timeline, ...timelines.values()];
  for (const peer of peers) Object.assign(peer, { peers, isAligned: true });
  (peers[1] ?? timeline).zoom(1);
  keep(timeline);
  timeline.choose(undefined);
  const legend = element(
    "p",
    { className: "legend" },
    legendItem("work", "other GPU work"),
    legendItem("waiting", "waiting for the last rank"),
    legendItem("transfer", "the collective, once all have come"),
  );
  const { caption, node, details } = timeline;
  const whole = element("div", { className: "viewer" }, toolsOf(timeline), caption, node, legend, details);
  listenTo(timeline, whole);
  return whole;
}

/** Marks a collective on every rank, from the first arrival to its end. @param {number} number */
export function goToMeeting(number) {
  const meeting = meetings[number];
  const last = lastOf(meeting);
  const skew = meeting.arrivals[0].wait;
  visit(() => {
    for (const timeline of timelines.values()) timeline.clear();
    for (const arrival of meeting.arrivals) {
      const { trace, ts, end, wait } = arrival;
      timelines.get(trace)?.mark([ts, end, skew - wait], `${meeting.name}: ${partOf(meeting, arrival)}.`);
    }
    job.all?.mark([last.ts, last.end, skew], storyOf(meeting), last.span);
    reveal(job.all ?? timelines.get(last.trace));
  });
}

/** The collective that a place is, from its first arrival; or -1. @param {Trace} trace @param {number[]} place */
export function meetingAt(trace, place) {
  const [ts, end] = place.map((time) => time - trace.timeline.shift);
  return meetings.findIndex(({ arrivals }) =>
    arrivals.some(
      (one) => one.trace === trace && one.end === end && one.ts + one.wait - arrivals[0].wait === ts,
    ),
  );
}
