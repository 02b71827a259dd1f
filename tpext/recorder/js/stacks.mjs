// Call stacks.
//
// A stack costs more than the call itself. So calls that look alike, by their method and what they name, stop
// taking one after FAMILIAR of them brought no new stack, apart from one call in SAMPLED.

import { now, scope } from "./environment.mjs";
import { cost, emit } from "./log.mjs";
import { entry } from "./wrap.mjs";

const FAMILIAR = 64;
const SAMPLED = 251; // a prime, so as not to fall in step with a loop
const MOST_KINDS = 2000;
/** @type {Map<string, number>} */
const stackIds = new Map();
/** For each method and look, the calls since the last new stack. @type {Map<unknown, Map<unknown, {calls: number}>>} */
const familiar = new Map();
/** @type {any} */
const V8Error = Error;

/** The id of the stack of the call being wrapped, if one is taken. @param {unknown} [look] */
export function stack(look) {
  if (!V8Error.captureStackTrace || scope.tpextRecorderOptions?.stacks === false) return undefined;
  let looks = familiar.get(entry);
  if (!looks) {
    looks = new Map();
    familiar.set(entry, looks);
  }
  const key = looks.size < MOST_KINDS || looks.has(look) ? look : undefined;
  let seen = looks.get(key);
  if (!seen) {
    seen = { calls: 0 };
    looks.set(key, seen);
  }
  if (++seen.calls > FAMILIAR && seen.calls % SAMPLED) return undefined;
  cost.isSampling = false;
  const text = stackText();
  if (!stackIds.has(text)) {
    seen.calls = 0;
    stackIds.set(text, stackIds.size + 1);
    emit("stack", now(), { id: stackIds.size, frames: framesOf(text) });
  }
  return stackIds.get(text);
}

export function stackText() {
  const { stackTraceLimit, prepareStackTrace } = V8Error;
  const holder = { stack: "" };
  // An engine's calls lie deep below the page's own.
  Reflect.set(Error, "stackTraceLimit", 100);
  if (prepareStackTrace) Reflect.set(Error, "prepareStackTrace", undefined);
  V8Error.captureStackTrace(holder, entry);
  const text = `${holder.stack}`;
  Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  if (prepareStackTrace) Reflect.set(Error, "prepareStackTrace", prepareStackTrace);
  return text;
}

/** Of each run of WebAssembly's frames only the innermost is kept. @param {string} text */
export function framesOf(text) {
  const frames = text.split("\n").flatMap(parseFrame);
  return frames.filter((frame, place) => !(frame.wasm && frames[place - 1]?.wasm));
}

/** Reads V8's `at NAME (URL:LINE:COLUMN)`, and the other engines' `NAME@URL:LINE:COLUMN`. @param {string} text
 * @returns {{function?: string, url: string, line?: number, column?: number, wasm?: true}[]} */
function parseFrame(text) {
  const module = /([^\s(@]*):wasm-function\[/.exec(text);
  if (module) return [{ url: module[1].slice(0, 1000), wasm: true }];
  const [, name, url, line, column] =
    /^\s*at (?:async )?(?:(.*?) \()?(.*):(\d+):(\d+)\)?$/.exec(text) ??
    /^(.*?)@(.*):(\d+):(\d+)$/.exec(text) ??
    [];
  if (!url) return [];
  return [
    { function: name || undefined, url: url.slice(0, 1000), line: Number(line), column: Number(column) },
  ];
}
