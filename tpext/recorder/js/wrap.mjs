// Puts the recorder between the page and WebGPU's methods.

import { withArray } from "./descriptors.mjs";
import { api, now, readClock } from "./environment.mjs";
import { cost, note } from "./log.mjs";

/** Set while the recorder makes WebGPU calls of its own, which are not recorded. */
let ownCall = false;

/** @template T @param {() => T} calls @returns {T} */
export function unrecorded(calls) {
  const outer = ownCall;
  ownCall = true;
  try {
    return calls();
  } finally {
    ownCall = outer;
  }
}

/** The wrapper that the page called last, above which a stack is taken. @type {Function | undefined} */
export let entry;

/** @typedef {(self: any, args: any[], original: Function) => any} Around */

/** Replaces a method, where there is one, by a function of the same name and length.
 * @param {any} owner @param {any} method @param {Around} around */
export function replace(owner, method, around) {
  const original = owner?.[method];
  if (!original) return;
  const { wrapper } = {
    wrapper(/** @type {any[]} */ ...args) {
      if (ownCall) return original.apply(this, args);
      entry = wrapper;
      return around(this, args, original);
    },
  };
  for (const key of ["name", "length"]) Object.defineProperty(wrapper, key, { value: original[key] });
  owner[method] = wrapper;
}

/** Set first at the end: no more calls are taken, while the last GPU times come in. */
export let finishing = false;

export function stopWrapping() {
  finishing = true;
}

/** Replaces a method of WebGPU's until the recording ends.
 * @param {string} type @param {string} method @param {Around} around */
export function wrap(type, method, around) {
  replace(api[type]?.prototype, method, (self, args, original) => {
    if (finishing) return original.apply(self, args);
    if (!cost.isSampling) return around(self, args, original);
    const begin = readClock();
    const result = around(self, args, function (/** @type {any[]} */ ...passed) {
      const called = readClock();
      // @ts-expect-error `this` is whatever the page called the method on
      const returned = original.apply(this, passed);
      cost.sampleMs -= readClock() - called;
      return returned;
    });
    cost.sampleMs += readClock() - begin;
    return result;
  });
}

/**
 * Calls `observer` after each call that did not throw. A fault of the recorder's becomes a note,
 * and never reaches the page. `list` names a member of the descriptor that `observer` goes through.
 * @param {string} type
 * @param {string} method
 * @param {(self: any, args: any[], result: any, time: number) => void} observer
 * @param {string} [list]
 */
export function observe(type, method, observer, list) {
  wrap(type, method, (self, args, original) => {
    const time = now();
    if (list && args.length) args[0] = withArray(args[0], list);
    const result = original.apply(self, args);
    try {
      observer(self, args, result, time);
    } catch (error) {
      note("recorder_error", `${type}.${method} was not recorded: ${error}`);
    }
    return result;
  });
}

/** A promise that settles as `promise` does. Were the page given the one that the recorder listens to, its
 * rejection would count as handled.
 * @template T @param {Promise<T>} promise @param {(value: T) => void} resolved
 * @param {(error: any) => void} [rejected] */
export const followed = (promise, resolved, rejected) =>
  promise.then(
    (value) => {
      resolved(value);
      return value;
    },
    (error) => {
      rejected?.(error);
      throw error;
    },
  );
