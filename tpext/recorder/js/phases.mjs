// The phases that a page names.

import { now, rounded } from "./environment.mjs";
import { emit } from "./log.mjs";
import { finishing, replace } from "./wrap.mjs";

replace(Object.getPrototypeOf(performance), "measure", (self, args, original) => {
  const result = original.apply(self, args);
  const { name, startTime, duration } = result;
  if (!finishing) emit("measure", rounded(startTime), { end: rounded(startTime + duration), name });
  return result;
});

/** Runs `work`, which may be async, as a named phase.
 * @template T @param {string} name @param {() => T} work @returns {T} */
export function phase(name, work) {
  const mark = (/** @type {string} */ event) => emit(event, now(), { name: `${name}` });
  const end = () => mark("phase_end");
  mark("phase_begin");
  /** @type {any} */
  let result;
  try {
    result = work();
  } finally {
    if (typeof result?.then === "function") result = Promise.resolve(result).finally(end);
    else end();
  }
  return result;
}
