// Lays the timeline's tracks out, paints them, and finds the slice at a point.

import { themed } from "./text.js";

/** @import { Model, Span, Track } from "./data.js" */
/** @typedef {{from: number, to: number, width: number}} View */

const AXIS_HEIGHT = 20;
export const LABEL_HEIGHT = 16;
const LANE_HEIGHT = { phases: 18, context: 16, host: 18, queue: 24, rank: 15 };
const TALLEST_TRACK = { phases: 72, context: 48, host: 126, queue: 96, rank: 30 };
export const NAMED_LANE = 13; // the thinnest that shows names
const TRACK_GAP = 6;
const REACH = 4; // pixels beside a slice that still hit it

/** @param {Track} track */
const heightOf = (track) => Math.max(track.lanes.length, 1) * track.laneHeight;

/** Gives the height of all tracks. Deep stacks get thin lanes, unless `isTall`. @param {Track[]} tracks @param {boolean} isTall */
export function layOut(tracks, isTall) {
  let bottom = AXIS_HEIGHT;
  for (const track of tracks) {
    const fitting = Math.floor(TALLEST_TRACK[track.kind] / track.lanes.length);
    track.laneHeight = Math.max(Math.min(LANE_HEIGHT[track.kind], fitting), isTall ? NAMED_LANE : 3);
    track.top = bottom + LABEL_HEIGHT;
    bottom = track.top + heightOf(track) + TRACK_GAP;
  }
  return bottom;
}

/** @param {View} view @param {number} ts */
export const xOf = (view, ts) => ((ts - view.from) / (view.to - view.from)) * view.width;

/** @param {View} view @param {number} x */
export const timeAt = (view, x) => view.from + (x / view.width) * (view.to - view.from);

/** A slice's rectangle, cut off a little outside the view. @param {View} view @param {Span} span */
export function boxOf(view, span) {
  const { top, laneHeight } = span.track;
  const x = Math.max(xOf(view, span.ts), -4);
  const width = Math.max(Math.min(xOf(view, span.end), view.width + 4) - x, 1);
  return { x, y: top + span.lane * laneHeight, width, height: laneHeight - 1 };
}

/** The slices of a lane that lie between two times. @param {Span[]} lane @param {number} from @param {number} to */
function between(lane, from, to) {
  return lane.filter((span) => span.end >= from && span.ts <= to);
}

/** @param {Model} model @param {View} view @param {number} x @param {number} y */
export function spanAt(model, view, x, y) {
  const track = model.tracks.find((one) => y >= one.top && y < one.top + heightOf(one));
  const lane = track?.lanes[Math.floor((y - track.top) / track.laneHeight)] ?? [];
  const ts = timeAt(view, x);
  const distance = (/** @type {Span} */ span) => Math.max(span.ts - ts, ts - span.end, 0);
  return between(lane, timeAt(view, x - REACH), timeAt(view, x + REACH)).sort(
    (a, b) => distance(a) - distance(b),
  )[0];
}

/** @type {Map<string, number>} */
const hues = new Map();

/** Operators take hues as they appear, by the golden angle, so that the first few differ most. @param {string} op */
function hueOf(op) {
  if (!hues.has(op)) hues.set(op, (255 + hues.size * 137.5) % 360);
  return hues.get(op);
}

/** A launch and its stage share a colour: their operator's, or else the stage's. @param {Span} span */
function seedOf({ track, op, name, edges }) {
  if (track.kind === "phases") return null;
  return (
    op ?? (track.kind === "queue" ? name : (edges.find((edge) => edge.kind === "launch")?.to.name ?? null))
  );
}

/** @param {CanvasRenderingContext2D} pen @param {View} view @param {number} height @param {number} earliest */
function paintAxis(pen, view, height, earliest) {
  const rough = ((view.to - view.from) / view.width) * 90;
  const decade = 10 ** Math.max(Math.floor(Math.log10(rough)), 0);
  const step = decade * ([1, 2, 5].find((factor) => decade * factor >= rough) ?? 10);
  const power = Math.min(Math.max(Math.floor(Math.log10(Math.max(view.to, -view.from, 1)) / 3), 0), 3);
  const digits = Math.max(power * 3 - Math.floor(Math.log10(step)), 0);
  const [line, faint] = [themed("line"), themed("faint")];
  for (let ts = Math.ceil(Math.max(view.from, earliest) / step) * step; ts < view.to; ts += step) {
    const x = Math.round(xOf(view, ts));
    pen.fillStyle = line;
    pen.fillRect(x, 4, 1, height);
    pen.fillStyle = faint;
    const label = `${(ts / 1000 ** power).toFixed(digits)} ${["ns", "µs", "ms", "s"][power]}`;
    if (x + 4 + pen.measureText(label).width <= view.width) pen.fillText(label, x + 4, 10);
  }
}

/** @param {CanvasRenderingContext2D} pen @param {View} view @param {Track} track */
function paintRest(pen, view, track) {
  pen.fillStyle = themed("unknown");
  pen.globalAlpha = 0.45;
  for (const [ts, dur, share] of track.rest) {
    const height = Math.max(share * heightOf(track), 2);
    const [left, right] = [Math.max(xOf(view, ts), 0), Math.min(xOf(view, ts + dur), view.width)];
    if (left < right) pen.fillRect(left, track.top + heightOf(track) - height, right - left, height);
  }
  pen.globalAlpha = 1;
}

/** @param {CanvasRenderingContext2D} pen @param {View} view @param {Span[]} lane */
function paintLane(pen, view, lane) {
  const [plain, ink, shade] = [themed("slice"), themed("ink"), themed("shade")];
  /** @type {Record<string, string>} */
  const fills = {};
  let painted = -Infinity;
  for (const span of between(lane, view.from, view.to)) {
    const { x, y, width, height } = boxOf(view, span);
    if (x + width < painted + 0.5) continue; // these pixels are taken
    painted = x + width;
    const seed = seedOf(span);
    if (span.colour) fills[span.colour] ??= themed(span.colour);
    pen.fillStyle =
      fills[span.colour ?? ""] ?? (seed === null ? plain : `oklch(${shade} 0.1 ${hueOf(seed)})`);
    pen.fillRect(x, y, width > 3 ? width - 1 : width, height);
    if (width < 28 || height + 1 < NAMED_LANE) continue;
    pen.save();
    pen.beginPath();
    pen.rect(x, y, width - 4, height);
    pen.clip();
    pen.fillStyle = ink;
    pen.fillText(briefly(span.name), Math.max(x, 0) + 3, y + height / 2 + 1);
    pen.restore();
  }
}

/** A C++ kernel's name without the return type and namespaces that every kernel starts with. @param {string} name */
export const briefly = (name) =>
  name.startsWith("void ") ? name.slice(5).replaceAll(/(\w+|\(anonymous namespace\))::/g, "") : name;

/** @param {HTMLCanvasElement} canvas @param {Model} model @param {View} view */
export function paint(canvas, model, view) {
  const height = canvas.clientHeight;
  [canvas.width, canvas.height] = [view.width * devicePixelRatio, height * devicePixelRatio];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.fillStyle = themed("band");
  for (const track of model.tracks.filter((one) => one.kind === "queue")) {
    pen.fillRect(0, track.top - LABEL_HEIGHT, view.width, heightOf(track) + LABEL_HEIGHT + 2);
  }
  paintAxis(pen, view, height, Math.min(model.start, 0));
  for (const track of model.tracks) {
    paintRest(pen, view, track);
    for (const lane of track.lanes) paintLane(pen, view, lane);
  }
}
