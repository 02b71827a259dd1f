// Submits, and the promises by which a page waits for them.

import { asArray } from "./descriptors.mjs";
import { finishDying } from "./device_end.mjs";
import { devices } from "./devices.mjs";
import { commandsOf, NONE } from "./encoders.mjs";
import { api, now, scope } from "./environment.mjs";
import { microtasksLeft, tick, usedGpu } from "./frames.mjs";
import { context, cost, emit, lastId, log, nextSample } from "./log.mjs";
import { watchOnnxruntime } from "./onnxruntime.mjs";
import { resourceId } from "./resources.mjs";
import { stack } from "./stacks.mjs";
import { QUERIES, read, readUnread, tidySoon, withUnread } from "./timing.mjs";
import { followed, wrap } from "./wrap.mjs";

wrap("GPUQueue", "submit", (queue, args, original) => {
  const time = now();
  finishDying();
  if (args.length) args[0] = asArray(args[0]);
  original.apply(queue, args);
  const device = devices.get(queue);
  const submit = { id: ++lastId.submit, untold: 0, ran: false };
  let passes = NONE;
  for (const buffer of args[0]) {
    const commands = commandsOf.get(buffer);
    if (!commands) continue;
    commandsOf.set(buffer, undefined);
    passes = passes === NONE ? commands.work : passes.concat(commands.work);
    for (const timing of commands.later) {
      timing.submit = submit;
      submit.untold++;
      commands.device.unread.push(timing);
    }
    for (const reading of commands.readings) {
      for (const timing of reading.timings) timing.submit = submit;
      submit.untold += reading.timings.length;
      read(commands.device, reading);
    }
  }
  log({
    event: "submit",
    context,
    time,
    id: submit.id,
    device: device?.id,
    passes,
    stack: stack(),
    end: now(),
  });
  if (device?.unread.length) withUnread.add(device);
  if (device && device.unread.length >= QUERIES / 4) readUnread(device);
  tidySoon(time);
  usedGpu();
  cost.sampleCalls++;
  nextSample(submit.id);
  if (scope.ort) watchOnnxruntime();
});

/** @param {string} type @param {string} method @param {string} event
 * @param {(self: any, args: any[]) => object} describe */
function wrapWait(type, method, event, describe) {
  wrap(type, method, (self, args, original) => {
    const time = now();
    finishDying();
    const promise = original.apply(self, args);
    if (!(self instanceof api[type])) return promise;
    const fields = { after_submit: lastId.submit, ...describe(self, args), stack: stack() };
    if (microtasksLeft) tick.waited = true;
    const settled = (/** @type {true | undefined} */ failed) => () =>
      emit(event, time, { end: now(), ...fields, failed });
    return followed(promise, settled(undefined), settled(true));
  });
}

wrapWait("GPUBuffer", "mapAsync", "map", (buffer, [mode]) => ({
  id: resourceId(buffer),
  mode: mode & api.GPUMapMode.WRITE ? "write" : "read",
}));
wrapWait("GPUQueue", "onSubmittedWorkDone", "work_done", (queue) => ({ device: devices.get(queue)?.id }));
