// Animation frames that use the GPU.

import { now, queueMicrotask, rounded, scope } from "./environment.mjs";
import { emit } from "./log.mjs";
import { finishing, replace } from "./wrap.mjs";

/**
 * One refresh's animation callbacks. `requested` is when the page asked for the one that is running.
 * @type {{vsync: number, time: number, requested: number, used?: boolean, waited?: boolean, logged?: boolean}}
 */
export let tick = { vsync: -1, time: 0, requested: 0 };
/** A callback's awaits go on after it returns. It is over once this many microtasks have made no GPU call. */
const QUIET_MICROTASKS = 32;
export let microtasksLeft = 0;

export function usedGpu() {
  if (microtasksLeft) microtasksLeft = QUIET_MICROTASKS;
  if (microtasksLeft || tick.waited) tick.used = true;
  if (!microtasksLeft) logFrame(); // a callback that waited for the GPU before it drew
}

export function logFrame() {
  if (!tick.used || tick.logged) return;
  tick.logged = true;
  emit("frame", tick.time, { end: now(), vsync: rounded(tick.vsync), requested: tick.requested });
}

function countDown() {
  if (--microtasksLeft > 0) queueMicrotask(countDown);
  else logFrame();
}

replace(scope, "requestAnimationFrame", (self, args, original) => {
  const [callback] = args;
  if (finishing || typeof callback !== "function") return original.apply(self, args);
  const requested = now();
  return original.call(self, (/** @type {number} */ vsync) => {
    if (vsync !== tick.vsync) tick = { vsync, time: now(), requested };
    else if (!tick.used) tick.requested = requested;
    if (!microtasksLeft) queueMicrotask(countDown);
    microtasksLeft = QUIET_MICROTASKS;
    callback(vsync);
  });
});
