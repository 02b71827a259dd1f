// The timeline of each trace, with its tools, and how the other panels lead into it.

import { keyboard, keyHints, listenTo, toolsOf } from "./controls.js";
import { unpackTimeline } from "./data.js";
import { keep, visit } from "./history.js";
import { count, duration, element, note } from "./text.js";
import { askedAt, lastEnd, Timeline } from "./timeline.js";

/** @import { Model, Place, Row, Span, Trace } from "./data.js" */

const RUNS = ["run", "step", "frame"];

/**
 * Opens on the last run that is drawn in full, or else on the GPU's work, and chooses the stage
 * that waited longest for anything but its queue.
 * @param {Timeline} timeline
 * @param {[number, number] | null} stretch
 */
function openOn(timeline, stretch) {
  const { phases, spans, start, end } = timeline.model;
  const [from, to] = stretch ?? [start, end];
  const stages = spans.filter((span) => span.track.kind === "queue" && span.ts >= from && span.ts <= to);
  const runs = phases.filter((phase) => RUNS.includes(phase.op ?? "") && phase.ts >= from && phase.end <= to);
  const run = runs.findLast((phase) =>
    stages.some((stage) => askedAt(stage) >= phase.ts && askedAt(stage) <= phase.end),
  );
  if (run) timeline.showPhase(run);
  else if (stages.length) timeline.show(Math.min(askedAt(stages[0]), stages[0].ts), lastEnd(stages, from));
  else timeline.show(from, to);
  const held = (/** @type {Span} */ { latency }) => latency?.total - latency?.queued;
  timeline.choose(
    timeline.launchedIn(timeline.view.from, timeline.view.to).sort((a, b) => held(b) - held(a))[0],
  );
}

/** Says what a large trace's timeline leaves out. @param {Trace} trace @param {Model} model */
function summaryOf({ overview, timeline }, { spans }) {
  const stages = spans.filter((span) => span.track.kind === "queue").length;
  const host = `${count(spans.length - stages)} of ${count(overview.slices - overview.stages)} other slices`;
  const drawn = `Drawn one by one: ${count(stages)} of ${count(overview.stages)} stages and ${host}.`;
  if (!timeline.rest.length)
    return (
      spans.length < overview.slices &&
      note(`${drawn} The rest lie on other tracks, or outside the chosen time.`)
    );
  const [from, to] = timeline.stretch ?? [];
  const stretch = timeline.stretch
    ? `every stage from ${duration(from)} to ${duration(to)}, those that left a queue idle longest, and `
    : "";
  return element(
    "p",
    { className: "note summarised" },
    element("b", {}, "Summarised. "),
    `${drawn} They are ${stretch}the longest slices. Grey bars show how much time the rest fill. `,
    "Choose what to draw with --phase, --from and --to. The other panels count everything.",
  );
}

/** @type {Map<Trace, Timeline>} */
export const timelines = new Map();

/** @param {Trace} trace @param {Row[]} findings those whose examples lie in it @returns {(HTMLElement | false)[]} */
export function timelineOf(trace, findings) {
  const model = unpackTimeline(trace.timeline);
  // Phases alone, as in a memory snapshot, end before the trace does.
  if (!model.spans.length) model.end = Math.max(model.end, trace.overview.dur - trace.timeline.shift);
  model.hasStacks = trace.overview.has_stacks;
  model.findings = findings.map((row) => ({
    ...row,
    place: row.place.map((/** @type {number} */ ts) => ts - trace.timeline.shift),
  }));
  if (!model.tracks.length) return [element("p", { className: "empty" }, "No slices to draw.")];
  const timeline = new Timeline(model);
  timelines.set(trace, timeline);
  keep(timeline);
  openOn(timeline, trace.timeline.stretch);
  const { caption, node, details } = timeline;
  const whole = element(
    "div",
    { className: "viewer" },
    toolsOf(timeline),
    caption,
    node,
    keyHints(),
    details,
  );
  keyboard.timeline ??= timeline;
  listenTo(timeline, whole);
  return [whole, summaryOf(trace, model)];
}

/** From now on, a pixel is as long in every timeline. */
export function shareScale() {
  const peers = [...timelines.values()];
  const [widest] = peers.toSorted((a, b) => b.view.to - b.view.from - (a.view.to - a.view.from));
  for (const timeline of peers) timeline.peers = peers;
  widest?.show(widest.view.from, widest.view.to, 0);
}

/** The last slice drawn that has this name, or is "name in caller". @param {Trace} trace @param {string | null} name @returns {Place | undefined} */
export function lastPlaceOf(trace, name) {
  const spans = timelines.get(trace)?.model.spans ?? [];
  const isCalled = (/** @type {Span} */ span) =>
    name?.startsWith(`${span.name} in `) &&
    span.track.lanes
      .slice(0, span.lane)
      .some((lane) =>
        lane.some(
          (outer) => outer.ts <= span.ts && outer.end >= span.end && name === `${span.name} in ${outer.name}`,
        ),
      );
  const found = spans.findLast((span) => span.name === name) ?? spans.findLast(isCalled);
  return found && [found.ts + trace.timeline.shift, found.end + trace.timeline.shift];
}

/** @param {Timeline | undefined} timeline */
export function reveal(timeline) {
  timeline?.node.focus({ preventScroll: true });
  timeline?.node.parentElement?.scrollIntoView({ block: "nearest" });
}

/** Where two traces ran the same work, the other shows the same part of its step of that name. @param {Timeline} timeline */
function bringAlong({ model, view, peers }) {
  const middle = (view.from + view.to) / 2;
  const run = model.phases.findLast((phase) => RUNS.includes(phase.op ?? "") && phase.ts <= middle);
  for (const peer of peers) {
    const twin = peer.model.phases.find((phase) => phase.name === run?.name);
    if (!run || !twin || twin === run) continue;
    const there = twin.ts + Math.min(middle - run.ts, twin.end - twin.ts);
    peer.slide(there - (view.to - view.from) / 2, view.to - view.from);
  }
}

/** Takes the reader to a row's place. @param {Trace} trace @param {Place} place @param {string} title */
export function goTo(trace, [ts, end, lead], title) {
  const timeline = timelines.get(trace);
  if (!timeline) return;
  visit(() => {
    for (const peer of timeline.peers) peer.unmark();
    timeline.mark([ts - trace.timeline.shift, end - trace.timeline.shift, lead], title);
    if (!timeline.isAligned) bringAlong(timeline);
    reveal(timeline);
  });
}
