// A zoomable timeline: its view, its chosen slice and its marked stretch.

import { bandOf, marksOf, shape } from "./arrows.js";
import { LABEL_HEIGHT, layOut, paint, timeAt } from "./canvas.js";
import { describe } from "./details.js";
import { changed } from "./history.js";
import { duration, element, note, onThemeChange } from "./text.js";

/** @import { Model, Place, Row, Span } from "./data.js" */

const NARROWEST_NS = 20;
const MARGIN = 0.03;

export class Timeline {
  /** @type {Span | undefined} */
  chosen;
  /** @type {{ts: number, end: number, title: string} | undefined} */
  marked;
  /** The timelines that share its scale, itself among them. @type {Timeline[]} */
  peers = [this];
  /** Whether they share its clock too, and so show the same moment. */
  isAligned = false;
  caption = element("p", { className: "caption", ariaLive: "polite" });
  /** Called when the view has moved. */
  onMove = () => {};
  #isDue = false;

  /** @param {Model} model */
  constructor(model, className = "timeline") {
    this.model = model;
    this.view = { from: model.start, to: model.end, width: 1 };
    this.canvas = element("canvas");
    this.marks = shape("svg");
    this.details = element("div", { className: "details", ariaLive: "polite" });
    const ariaLabel = "Timeline. W and S zoom, A and D pan, and the arrow keys step through slices.";
    this.node = element("div", { className: `${className} zoomable`, tabIndex: 0, ariaLabel });
    this.arrange(false);
    new ResizeObserver(() => this.#redraw()).observe(this.node);
    onThemeChange(() => this.#redraw());
  }

  /** @param {boolean} isTall */
  arrange(isTall) {
    const { tracks } = this.model;
    this.node.style.height = `${layOut(tracks, isTall)}px`;
    const labels = tracks.map(({ kind, name, top }) => {
      const label = element("div", { className: `row ${kind}` }, kind === "queue" ? `GPU · ${name}` : name);
      label.style.top = `${top - LABEL_HEIGHT}px`;
      return label;
    });
    this.node.replaceChildren(this.canvas, ...labels, this.marks);
  }

  /** Other slices, in the same view. @param {Model} model */
  draw(model) {
    this.model = model;
    this.arrange(false);
    this.choose(undefined);
  }

  /** The time that a view can reach. Unless they are aligned, each timeline's is as long as the longest's. */
  #reach() {
    const models = this.peers.map(({ model }) => model);
    const start = this.isAligned ? Math.min(...models.map((one) => one.start)) : this.model.start;
    const lengths = models.map((one) => one.end - (this.isAligned ? start : one.start));
    const longest = Math.max(...lengths, NARROWEST_NS);
    return { earliest: start - longest * MARGIN, whole: longest * (1 + 2 * MARGIN) };
  }

  /** Moves this view alone. @param {number} from @param {number} length */
  slide(from, length) {
    const { earliest, whole } = this.#reach();
    this.view.from = Math.max(Math.min(from, earliest + whole - length), earliest);
    this.view.to = this.view.from + length;
    if (!this.marked) this.caption.replaceChildren();
    this.onMove();
    this.#redraw();
  }

  /** @param {number} from @param {number} to */
  show(from, to, margin = MARGIN) {
    const length = Math.min(Math.max((to - from) * (1 + 2 * margin), NARROWEST_NS), this.#reach().whole);
    for (const peer of this.peers) {
      const middle = peer === this || this.isAligned ? (from + to) / 2 : (peer.view.from + peer.view.to) / 2;
      peer.slide(middle - length / 2, length);
    }
  }

  showAll() {
    for (const peer of this.peers) peer.unmark();
    this.zoom(1e18);
  }

  /** The slice that a stretch is: a phase, a slice, or the build that its stall follows. @param {number} ts @param {number} end */
  #sliceAt(ts, end) {
    const isIt = (/** @type {Span} */ span) =>
      span.ts === ts && [span.end, ts + span.frame?.own_dur, span.build?.end_ts].includes(end);
    return this.model.phases.find(isIt) ?? this.model.spans.findLast(isIt);
  }

  /** Shows and marks a stretch, and chooses its slice, if any. @param {Place} place @param {string} title */
  mark([start, end, lead = 0], title, span = this.#sliceAt(start, end)) {
    const { model } = this;
    const ts = start - lead;
    this.clear();
    if (end < model.start || ts > model.end) {
      this.caption.append(`${title} lies at ${duration(ts)}, outside the time that this timeline draws.`);
      return;
    }
    const share = span?.track.kind === "phases" ? 0.1 : 0.4;
    const around = end > ts ? (end - ts) * share : (model.end - model.start) / 50;
    this.show(ts - around, end + around, 0);
    this.#label({ ts, end, title });
    this.choose(span);
  }

  /** @param {Timeline["marked"]} marked */
  #label(marked) {
    this.marked = marked;
    this.caption.replaceChildren();
    if (!marked) return;
    const { ts, end, title } = marked;
    const when = end > ts ? `${duration(end - ts)} from ${duration(ts)}` : `at ${duration(ts)}`;
    this.caption.append(element("b", {}, `Marked, ${when}: `), title);
    const isShown = (/** @type {number[]} */ [from, dur]) =>
      from <= this.view.to && from + dur >= this.view.from;
    if (this.model.tracks.some(({ rest }) => rest.some(isShown)))
      this.caption.append(
        note("Some slices are left out here. A report with --phase, or --from and --to, draws them."),
      );
  }

  unmark() {
    this.#label(undefined);
    this.choose(this.chosen);
  }

  clear() {
    this.#label(undefined);
    this.choose(undefined);
  }

  #slices = () => [...this.model.phases, ...this.model.spans];

  save() {
    const { view, marked, chosen } = this;
    return { from: view.from, to: view.to, marked, chosen: chosen ? this.#slices().indexOf(chosen) : -1 };
  }

  /** @param {Row} saved */
  load({ from, to, marked, chosen }) {
    this.slide(from, to - from);
    this.#label(marked);
    this.choose(this.#slices()[chosen]);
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
    this.details.replaceChildren(...describe(this.model, span, this.marked, (other) => this.jump(other)));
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
    for (const peer of this.peers) peer.unmark();
    this.show(ts, lastEnd(this.launchedIn(ts, end), end));
  }

  #redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    changed();
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.view.width = Math.max(this.node.clientWidth, 1);
      paint(this.canvas, this.model, this.view);
      this.marks.replaceChildren(
        ...(this.marked ? [bandOf(this.view, this.marked)] : []),
        ...(this.chosen ? marksOf(this.view, this.chosen) : []),
      );
      // A caption shows only with its mark. It keeps its room, or the timeline would jump under the pointer.
      const { marked, view } = this;
      this.caption.style.visibility =
        marked && (marked.end < view.from || marked.ts > view.to) ? "hidden" : "";
      Object.assign(this.node.dataset, { from: this.view.from, to: this.view.to });
    });
  }
}

/** @param {Span} stage */
export const askedAt = (stage) => stage.ts - (stage.latency?.total ?? 0);

/** @param {Span[]} spans @param {number} least */
export const lastEnd = (spans, least) => spans.reduce((end, span) => Math.max(end, span.end), least);
