// Collects the recording's lines and hands them on, and keeps count of the recorder's own time.

import { inWorker, now, rounded, scope, setTimeout } from "./environment.mjs";
import { redactedJson } from "./redact.mjs";

const FLUSH_MS = 100;
export const context = Math.random().toString(36).slice(2, 10);
/** @type {object[]} */
export let queued = [];
/** Text that no driver has taken. @type {string[]} */
export const kept = [];
export let lineCount = 0;
let flushedAt = 0;
let flushIsDue = false;
let started = false;
let stopped = false;

/** @template {{event: string, context: string, time: number}} Line @param {Line} line */
export function log(line) {
  if (stopped) return;
  if (!started) start();
  queued.push(line);
  lineCount++;
  if (!flushIsDue) {
    flushIsDue = true;
    setTimeout(() => {
      flushIsDue = false;
      flush();
    }, FLUSH_MS);
  }
  // A long task lets no timer fire, and may be the one that crashes.
  if (line.time - flushedAt > FLUSH_MS) flush();
}

/** Slower than `log`, for the rarer lines. @param {string} event @param {number} time @param {object} [fields] */
export const emit = (event, time, fields) => log({ event, context, time, ...fields });

export function flush() {
  const time = now();
  flushedAt = time;
  if (cost.isNew && !stopped) queued.push({ event: "cost", context, time, each: cost.ms / cost.calls });
  cost.isNew = false;
  const lines = queued;
  queued = [];
  // Quotes in a string are escaped, so the pattern is found only between lines.
  if (lines.length)
    kept.push(`${redactedJson(lines).slice(1, -1).replaceAll(',{"event":', '\n{"event":')}\n`);
  if (scope.__tpextSink && kept.length) scope.__tpextSink(kept.splice(0).join(""));
  if (lines.length >= 50 && !stopped) queued.push(ownWork("tpext writes its lines", time));
}

/** The recorder's time in the calls that it wraps. It is measured from every eighth submit to the next. */
export const cost = { ms: 0, calls: 0, isNew: false, isSampling: false, sampleMs: 0, sampleCalls: 0 };

/** @param {number} submit */
export function nextSample(submit) {
  // Far more than any call costs means that the thread was interrupted.
  if (cost.isSampling && cost.sampleMs < 0.2 + 0.1 * cost.sampleCalls) {
    cost.ms += cost.sampleMs;
    cost.calls += cost.sampleCalls;
    cost.isNew = submit < 100 || submit % 256 === 1;
  }
  cost.isSampling = submit % 8 === 0;
  cost.sampleMs = cost.sampleCalls = 0;
}

/** The line for work of the recorder's own, which no sample may count again.
 * @param {string} name @param {number} time */
export function ownWork(name, time) {
  cost.isSampling = false;
  return { event: "own", context, time, end: now(), name };
}

const measure = performance.measure.bind(performance);

function start() {
  started = true;
  const time = now();
  emit("start", time, {
    format: "tpext-recording",
    version: 3,
    kind: scope.document ? "window" : inWorker ? "worker" : "script",
    url: (scope.tpextRecorderOptions?.url ?? scope.location?.href)?.split(/[?#]/)[0].slice(0, 500),
    time_origin_ms: rounded(performance.timeOrigin),
    cross_origin_isolated: scope.crossOriginIsolated,
    user_agent: scope.navigator?.userAgent,
  });
  if (scope.tpextRecorderOptions?.clockMark) {
    // A Chromium trace holds a measure's start on both clocks, which ties them together.
    const name = `tpext-clock ${context}`;
    measure(name, { start: time, duration: 0 });
    performance.clearMeasures(name);
  }
}

/** @type {Set<string>} */
const noted = new Set();

/** Says once what this recording lacks. @param {string} code @param {string} message */
export function note(code, message) {
  if (noted.has(code)) return;
  noted.add(code);
  emit("note", now(), { code, message });
}

/** Ids count from 1 within each kind. */
export const lastId = { device: 0, resource: 0, pipeline: 0, work: 0, submit: 0 };

/** What must settle before the recording ends. @type {Set<Promise<unknown>>} */
export const pending = new Set();

/** @param {Promise<unknown>} work @param {() => void} [onFailure] */
export function keepUntilDone(work, onFailure = () => {}) {
  const settled = work.catch(onFailure).finally(() => pending.delete(settled));
  pending.add(settled);
}

/** Writes the last line. @param {string} reason */
export function closeLog(reason) {
  flush();
  if (started || reason === "page") emit("stop", now(), { reason });
  stopped = true;
  flush();
}
