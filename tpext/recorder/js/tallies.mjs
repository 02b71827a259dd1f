// Calls that a frame makes by the hundred: bind groups and small writes.
//
// The first few in a row get a line each. The rest are added to one line for each kind, until any other line is
// written or a pass begins, so that their order among the other calls is kept.

import { rounded } from "./environment.mjs";
import { context, lineCount, log, queued } from "./log.mjs";
import { stack } from "./stacks.mjs";

const SINGLE_CALLS = 16;
const CALLS_PER_STACK = 61; // a prime, so as not to fall in step with a loop
/** `lines` and `queue` are what the log had after the row's last line. `open` has the lines that still count.
 * @type {{calls: number, lines: number, queue: object[], open: Record<string, any>}} */
const hotRow = { calls: 0, lines: 0, queue: [], open: {} };
const untilStack = { bind: 8, write: 1 };

export function endHotRow() {
  hotRow.calls = 0;
}

/** Counts a call, and says whether it belongs in a tally. */
export function isTallied() {
  if (hotRow.lines !== lineCount) hotRow.calls = 0;
  if (hotRow.calls === SINGLE_CALLS) hotRow.open = {};
  // A line in an empty queue must go through `log`, which sees to its flush.
  return ++hotRow.calls > SINGLE_CALLS && queued.length > 0;
}

/** Writes a line that does not end the row. @param {any} line */
export function logHot(line) {
  log(line);
  hotRow.lines = lineCount;
}

/** A stack for one call in many. @param {"bind" | "write"} event */
export function sampledStack(event) {
  if (--untilStack[event]) return undefined;
  untilStack[event] = CALLS_PER_STACK;
  return stack("sampled");
}

/** Adds a call to its kind's line, and gives that line. A call from another place begins a new one.
 * @param {"bind" | "write"} event @param {number} time @param {number} end @param {number | undefined} site */
export function tally(event, time, end, site) {
  if (hotRow.queue !== queued) [hotRow.queue, hotRow.open] = [queued, {}];
  let line = hotRow.open[event];
  if (!line || (site && line.stack && site !== line.stack)) {
    line = { event, context, time, end, stack: site, calls: 0, busy: 0, ids: [] };
    hotRow.open[event] = line;
    // `log` might hand the line on before it is filled in.
    queued.push(line);
  }
  line.stack ??= site;
  line.calls++;
  line.busy = rounded(line.busy + end - time);
  line.end = end;
  return line;
}
