// The zoomable timeline of one trace: its view, its chosen slice, and the input that moves them.

import { marksOf, shape } from "./arrows.js";
import { LABEL_HEIGHT, layOut, paint, spanAt, timeAt } from "./canvas.js";
import { unpackTimeline } from "./data.js";
import { describe } from "./details.js";
import { count, duration, element, note, onThemeChange } from "./text.js";

/** @import { Model, Span, Trace } from "./data.js" */

const NARROWEST_NS = 20;
const MARGIN = 0.03;
const DRAG_PIXELS = 4;
const RUNS = ["run", "step", "frame"];

class Timeline {
  /** @type {Span | undefined} */
  chosen;
  #isDue = false;

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.view = { from: model.start, to: model.end, width: 1 };
    this.canvas = element("canvas");
    this.marks = shape("svg");
    this.details = element("div", { className: "details", ariaLive: "polite" });
    const height = layOut(model.tracks);
    const labels = model.tracks.map((track) => {
      const label = element(
        "div",
        { className: "row" },
        track.kind === "queue" ? `GPU · ${track.name}` : track.name,
      );
      label.style.top = `${track.top - LABEL_HEIGHT}px`;
      return label;
    });
    const ariaLabel = "Timeline. W and S zoom, A and D pan, and the arrow keys step through slices.";
    this.node = element(
      "div",
      { className: "timeline", tabIndex: 0, ariaLabel },
      this.canvas,
      ...labels,
      this.marks,
    );
    this.node.style.height = `${height}px`;
    new ResizeObserver(() => this.#redraw()).observe(this.node);
    onThemeChange(() => this.#redraw());
  }

  /** @param {number} from @param {number} to */
  show(from, to, margin = MARGIN) {
    const { start, end } = this.model;
    const whole = Math.max(end - start, NARROWEST_NS) * (1 + 2 * MARGIN);
    const length = Math.min(Math.max((to - from) * (1 + 2 * margin), NARROWEST_NS), whole);
    const earliest = (start + end - whole) / 2;
    this.view.from = Math.max(Math.min((from + to - length) / 2, earliest + whole - length), earliest);
    this.view.to = this.view.from + length;
    this.#redraw();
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
      this.marks.replaceChildren(...(this.chosen ? marksOf(this.view, this.chosen) : []));
      Object.assign(this.node.dataset, { from: this.view.from, to: this.view.to });
    });
  }
}

/** @param {Span} stage */
const askedAt = (stage) => stage.ts - (stage.latency?.total ?? 0);

/** @param {Span[]} spans @param {number} least */
const lastEnd = (spans, least) => spans.reduce((end, span) => Math.max(end, span.end), least);

/** @param {Timeline} timeline */
function listenToPointer(timeline) {
  const { node, model, view } = timeline;
  const under = (/** @type {MouseEvent} */ event) => spanAt(model, view, event.offsetX, event.offsetY);
  /** @type {{x: number, hasMoved: boolean} | null} */
  let drag = null;
  node.onpointerdown = (event) => {
    drag = { x: event.clientX, hasMoved: false };
    node.setPointerCapture(event.pointerId);
  };
  node.onpointermove = (event) => {
    if (!drag) {
      const span = under(event);
      node.title = span ? `${span.name}\n${duration(span.end - span.ts)}` : "";
      node.style.cursor = span ? "pointer" : "";
    } else if (drag.hasMoved || Math.abs(event.clientX - drag.x) > DRAG_PIXELS) {
      timeline.pan(drag.x - event.clientX);
      drag = { x: event.clientX, hasMoved: true };
    }
  };
  node.onpointerup = (event) => {
    if (drag && !drag.hasMoved) timeline.choose(under(event));
    drag = null;
  };
  node.onpointercancel = () => {
    drag = null;
  };
  node.ondblclick = () => timeline.chosen && timeline.jump(timeline.chosen, true);
  const wheel = (/** @type {WheelEvent} */ event) => {
    if (event.ctrlKey || event.metaKey)
      timeline.zoom(Math.exp(Math.max(Math.min(event.deltaY, 40), -40) / 100), event.offsetX);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) timeline.pan(event.deltaX);
    else return; // the page scrolls
    event.preventDefault();
  };
  node.addEventListener("wheel", wheel, { passive: false });
}

/** @param {Timeline} timeline */
function listenToKeys(timeline) {
  const step = (/** @type {number} */ by) => {
    const { chosen, model } = timeline;
    const lane = chosen?.track.lanes[chosen.lane];
    const next =
      chosen && lane
        ? lane[lane.indexOf(chosen) + by]
        : model.spans.find((span) => span.ts >= timeline.view.from);
    if (next) timeline.jump(next);
  };
  /** @type {Record<string, () => void>} */
  const actions = {
    w: () => timeline.zoom(2 / 3),
    s: () => timeline.zoom(3 / 2),
    a: () => timeline.pan(-timeline.view.width / 8),
    d: () => timeline.pan(timeline.view.width / 8),
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    Escape: () => timeline.choose(undefined),
  };
  timeline.node.onkeydown = (event) => {
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    actions[event.key]();
    event.preventDefault();
  };
}

/** Each Enter goes to the next slice with the text in its name. @param {Timeline} timeline */
function searchBox(timeline) {
  const box = element("input", {
    type: "search",
    placeholder: "Find by name",
    ariaLabel: "Find a slice by name",
  });
  box.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    const text = box.value.toLowerCase();
    const found = timeline.model.spans.filter((span) => span.name.toLowerCase().includes(text));
    box.classList.toggle("warning", !found.length);
    if (found.length)
      timeline.jump(found[(found.indexOf(/** @type {Span} */ (timeline.chosen)) + 1) % found.length]);
  };
  return box;
}

/** @param {Timeline} timeline */
function toolsOf(timeline) {
  const { phases, start, end } = timeline.model;
  const menu = element(
    "select",
    { ariaLabel: "Go to a phase" },
    new Option("Go to phase", ""),
    ...phases.map((phase, at) => new Option(phase.name, `${at}`)),
  );
  menu.onchange = () => {
    timeline.showPhase(phases[Number(menu.value)]);
    menu.value = "";
  };
  return element(
    "div",
    { className: "tools" },
    element("button", { ariaLabel: "Zoom in", onclick: () => timeline.zoom(1 / 2) }, "+"),
    element("button", { ariaLabel: "Zoom out", onclick: () => timeline.zoom(2) }, "−"),
    element("button", { onclick: () => timeline.show(start, end) }, "Show all"),
    phases.length > 0 && menu,
    searchBox(timeline),
    note("Drag to pan, Ctrl + wheel to zoom. A dashed arrow is a guess."),
  );
}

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

/** @param {Trace} trace @returns {(HTMLElement | false)[]} */
export function timelineOf(trace) {
  const model = unpackTimeline(trace.timeline);
  if (!model.tracks.length) return [element("p", { className: "empty" }, "No slices to draw.")];
  const timeline = new Timeline(model);
  listenToPointer(timeline);
  listenToKeys(timeline);
  openOn(timeline, trace.timeline.stretch);
  return [toolsOf(timeline), timeline.node, timeline.details, summaryOf(trace, model)];
}
