// The zoomable timeline of one trace: its view, its chosen slice and its marked stretch.

import { bandOf, marksOf, shape } from "./arrows.js";
import { LABEL_HEIGHT, layOut, paint, timeAt } from "./canvas.js";
import { keyboard, keyHints, listenToPointer, toolsOf } from "./controls.js";
import { unpackTimeline } from "./data.js";
import { describe } from "./details.js";
import { count, duration, element, note, onThemeChange } from "./text.js";

/** @import { Model, Place, Span, Trace } from "./data.js" */

const NARROWEST_NS = 20;
const MARGIN = 0.03;
const RUNS = ["run", "step", "frame"];

export class Timeline {
  /** @type {Span | undefined} */
  chosen;
  /** @type {{ts: number, end: number} | undefined} */
  marked;
  /** The timelines that share its scale, itself among them. @type {Timeline[]} */
  peers = [this];
  caption = element("p", { className: "caption", ariaLive: "polite" });
  #isDue = false;

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.view = { from: model.start, to: model.end, width: 1 };
    this.canvas = element("canvas");
    this.marks = shape("svg");
    this.details = element("div", { className: "details", ariaLive: "polite" });
    this.labels = model.tracks.map(({ kind, name }) =>
      element("div", { className: "row" }, kind === "queue" ? `GPU · ${name}` : name),
    );
    const ariaLabel = "Timeline. W and S zoom, A and D pan, and the arrow keys step through slices.";
    this.node = element(
      "div",
      { className: "timeline", tabIndex: 0, ariaLabel },
      this.canvas,
      ...this.labels,
      this.marks,
    );
    this.arrange(false);
    new ResizeObserver(() => this.#redraw()).observe(this.node);
    onThemeChange(() => this.#redraw());
  }

  /** @param {boolean} isTall */
  arrange(isTall) {
    const { tracks } = this.model;
    this.node.style.height = `${layOut(tracks, isTall)}px`;
    for (const [at, label] of this.labels.entries()) label.style.top = `${tracks[at].top - LABEL_HEIGHT}px`;
  }

  /** @param {number} from @param {number} to */
  show(from, to, margin = MARGIN) {
    const longest = Math.max(...this.peers.map(({ model }) => model.end - model.start), NARROWEST_NS);
    const whole = longest * (1 + 2 * MARGIN);
    const length = Math.min(Math.max((to - from) * (1 + 2 * margin), NARROWEST_NS), whole);
    this.view.from = (from + to - length) / 2;
    for (const peer of this.peers) {
      const earliest = peer.model.start - longest * MARGIN;
      peer.view.from = Math.max(Math.min(peer.view.from, earliest + whole - length), earliest);
      peer.view.to = peer.view.from + length;
      peer.#redraw();
    }
  }

  showAll() {
    this.zoom(1e18);
  }

  /** Shows and marks a stretch, and chooses the slice that it is, if any. @param {Place} place @param {string} title */
  mark([start, end, lead = 0], title) {
    const { model } = this;
    const ts = start - lead;
    this.clear();
    if (end < model.start || ts > model.end) {
      this.caption.append(`${title} lies at ${duration(ts)}, outside the time that this timeline draws.`);
      return;
    }
    const isIt = (/** @type {Span} */ span) => span.ts === start && span.end === end;
    const phase = model.phases.find(isIt);
    const span = phase ?? model.spans.findLast(isIt);
    const around = end > ts ? (end - ts) * (phase ? 0.1 : 0.4) : (model.end - model.start) / 50;
    this.show(ts - around, end + around, 0);
    this.choose(span);
    this.marked = { ts, end };
    const when = end > ts ? `${duration(end - ts)} from ${duration(ts)}` : `at ${duration(ts)}`;
    this.caption.append(element("b", {}, `Marked, ${when}: `), title);
    if (
      model.tracks.some(({ rest }) =>
        rest.some(([from, dur]) => from <= end + around && from + dur >= ts - around),
      )
    )
      this.caption.append(
        note("Some slices are left out here. A report with --phase, or --from and --to, draws them."),
      );
  }

  clear() {
    this.marked = undefined;
    this.caption.replaceChildren();
    this.choose(undefined);
  }

  /** @param {number} factor above 1 zooms out @param {number} x the pixel that stays in place */
  zoom(factor, x = this.view.width / 2) {
    const ts = timeAt(this.view, x);
    this.show(ts - (ts - this.view.from) * factor, ts + (this.view.to - ts) * factor, 0);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(timeAt(this.view, pixels), timeAt(this.view, this.view.width + pixels), 0);
  }

  /** @param {Span | undefined} span */
  choose(span) {
    this.chosen = span;
    this.details.replaceChildren(...describe(span, (other) => this.jump(other)));
    this.#redraw();
  }

  /** Chooses a slice, and brings it into view with the starts of its arrows. @param {Span} span */
  jump(span, mustZoom = false) {
    this.choose(span);
    const { from, to } = this.view;
    const isVisible = span.ts >= from && span.end <= to && span.end - span.ts > (to - from) / 500;
    const launch = span.edges.find((edge) => edge.kind === "launch" && edge.to === span)?.from;
    if (mustZoom || !isVisible) this.show(Math.min(span.ts, launch?.ts ?? span.ts), span.end, 0.5);
  }

  /** The stages that were launched between two times. @param {number} from @param {number} to */
  launchedIn(from, to) {
    return this.model.spans.filter((span) => span.latency && askedAt(span) >= from && askedAt(span) <= to);
  }

  /** Shows a phase with all the GPU work that it launched. @param {Span} phase */
  showPhase({ ts, end }) {
    this.show(ts, lastEnd(this.launchedIn(ts, end), end));
  }

  #redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.view.width = Math.max(this.node.clientWidth, 1);
      paint(this.canvas, this.model, this.view);
      this.marks.replaceChildren(
        ...(this.marked ? [bandOf(this.view, this.marked)] : []),
        ...(this.chosen ? marksOf(this.view, this.chosen) : []),
      );
      Object.assign(this.node.dataset, { from: this.view.from, to: this.view.to });
    });
  }
}

/** @param {Span} stage */
const askedAt = (stage) => stage.ts - (stage.latency?.total ?? 0);

/** @param {Span[]} spans @param {number} least */
const lastEnd = (spans, least) => spans.reduce((end, span) => Math.max(end, span.end), least);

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
const timelines = new Map();

/** @param {Trace} trace @returns {(HTMLElement | false)[]} */
export function timelineOf(trace) {
  const model = unpackTimeline(trace.timeline);
  if (!model.tracks.length) return [element("p", { className: "empty" }, "No slices to draw.")];
  const timeline = new Timeline(model);
  timelines.set(trace, timeline);
  listenToPointer(timeline);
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
  for (const event of ["pointerdown", "focusin"])
    whole.addEventListener(event, () => Object.assign(keyboard, { timeline }));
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

/** Takes the reader to a row's place. @param {Trace} trace @param {Place} place @param {string} title */
export function goTo(trace, [ts, end, lead], title) {
  const timeline = timelines.get(trace);
  if (!timeline) return;
  timeline.mark([ts - trace.timeline.shift, end - trace.timeline.shift, lead], title);
  timeline.node.focus({ preventScroll: true });
  timeline.node.parentElement?.scrollIntoView({ block: "nearest" });
}
