// GPU times.
//
// Each pass takes a slot, which is two queries of a set that the whole device shares. About once a frame, one
// submit of the recorder's copies all new timestamps out. Two kinds are instead copied at the end of their own
// command buffer, which costs more: those in a worker, which may be terminated as soon as its work is done, and
// the page's own queries, which are read a second time as a pass has room for only one pair.

import { api, clearTimeout, inWorker, now, queueMicrotask, setTimeout } from "./environment.mjs";
import { context, emit, flush, keepUntilDone, log, note, ownWork, queued } from "./log.mjs";
import { unrecorded } from "./wrap.mjs";

/** @import { Device } from "./devices.mjs" */

/**
 * @typedef {{set: GPUQuerySet, begin: number, end: number, writes: GPUComputePassTimestampWrites, last: bigint}} Slot
 * @typedef {{id: number, untold: number, ran: boolean}} Submit
 * @typedef {{work: number, set: GPUQuerySet, begin: number, end: number, slot?: Slot, submit?: Submit}} Timing
 * @typedef {{resolved: GPUBuffer, mapped: GPUBuffer, previous: BigUint64Array}} Readout
 * @typedef {{readout: Readout, first: number, count: number, timings: Timing[]}} Reading
 * @typedef {{name: string, time: number}} Group
 * @typedef {object} Commands
 * @property {Device} device
 * @property {string} [label]
 * @property {number[]} work
 * @property {Timing[]} later those for the recorder's own submit
 * @property {Timing[]} unresolved those for the end of this command buffer
 * @property {Reading[]} readings
 * @property {Group[]} [groups]
 * @property {boolean} inPass if so any command is an error, which must stay the page's own
 */

export const QUERIES = 4096; // the most that a query set may hold
const TIDY_EVERY_MS = 2;
const READ_EVERY_MS = 15;
/** @type {Set<Device>} */
export const withUnread = new Set();

/** @param {Device} device @param {number} count @returns {Readout} */
function takeReadout({ gpu, spareReadouts }, count) {
  const spare = spareReadouts.findIndex((readout) => readout.previous.length >= count);
  if (spare >= 0) return spareReadouts.splice(spare, 1)[0];
  const previous = new BigUint64Array(2 ** Math.ceil(Math.log2(Math.max(count, 64))));
  const make = (/** @type {number} */ usage) =>
    gpu.createBuffer({ label: "tpext timestamps", size: previous.byteLength, usage });
  const { QUERY_RESOLVE, COPY_SRC, COPY_DST, MAP_READ } = api.GPUBufferUsage;
  return { resolved: make(QUERY_RESOLVE | COPY_SRC), mapped: make(MAP_READ | COPY_DST), previous };
}

/** Encodes the copying of timestamps, one range of each query set.
 * @param {Device} device @param {GPUCommandEncoder} encoder @param {Timing[]} all @returns {Reading[]} */
function resolve(device, encoder, all) {
  return [...new Set(all.map((timing) => timing.set))].map((set) => {
    const timings = all.filter((timing) => timing.set === set);
    let [first, last] = [QUERIES, 0];
    for (const { begin, end } of timings) {
      first = Math.min(first, begin, end);
      last = Math.max(last, begin, end);
    }
    const count = last - first + 1;
    return unrecorded(() => {
      const readout = takeReadout(device, count);
      encoder.resolveQuerySet(set, first, count, readout.resolved, 0);
      encoder.copyBufferToBuffer(readout.resolved, 0, readout.mapped, 0, count * 8);
      return { readout, first, count, timings };
    });
  });
}

/** @param {GPUCommandEncoder} encoder @param {Commands} commands */
export function resolveHere(encoder, commands) {
  if (commands.unresolved.length && !commands.inPass)
    commands.readings.push(...resolve(commands.device, encoder, commands.unresolved.splice(0)));
}

/** @param {Device} device @param {Timing[]} timings @param {(encoder: GPUCommandEncoder) => void} [prepare] */
function ownSubmit(device, timings, prepare) {
  const time = now();
  unrecorded(() => {
    const encoder = device.gpu.createCommandEncoder({ label: "tpext" });
    prepare?.(encoder);
    const readings = resolve(device, encoder, timings);
    device.gpu.queue.submit([encoder.finish()]);
    for (const reading of readings) read(device, reading);
  });
  log(ownWork("tpext submits", time));
}

/** Doubles a device's slots. Each is written once now, since some drivers wait for ever on a query that is resolved
 * unwritten, as that of a rejected submit would be.
 * @param {Device} device */
function addSlots(device) {
  const first = device.queries % QUERIES;
  const count = Math.min(Math.max(device.queries, 64), QUERIES - first);
  device.queries += count;
  if (!first)
    device.querySet = unrecorded(() =>
      device.gpu.createQuerySet({ label: "tpext", type: "timestamp", count: QUERIES }),
    );
  const set = /** @type {GPUQuerySet} */ (device.querySet);
  const slots = Array.from({ length: count / 2 }, (_, index) => {
    const [begin, end] = [first + 2 * index, first + 2 * index + 1];
    const writes = { querySet: set, beginningOfPassWriteIndex: begin, endOfPassWriteIndex: end };
    return { set, begin, end, writes, last: 0n };
  });
  const timings = slots.map((slot) => ({ work: 0, set, begin: slot.begin, end: slot.end, slot }));
  ownSubmit(device, timings, (encoder) => {
    for (const { writes } of slots) encoder.beginComputePass({ timestampWrites: writes }).end();
  });
  device.freeSlots.push(...slots.reverse());
}

/** @param {Commands} commands @param {number} work */
export function takeSlot(commands, work) {
  const { freeSlots } = commands.device;
  if (!freeSlots.length) addSlots(commands.device);
  const slot = /** @type {Slot} */ (freeSlots.pop());
  const timing = { work, set: slot.set, begin: slot.begin, end: slot.end, slot, submit: undefined };
  (inWorker ? commands.unresolved : commands.later).push(timing);
  return slot;
}

/** @param {GPUCommandEncoder} encoder @param {GPUComputePassTimestampWrites} timestampWrites */
function stamp(encoder, timestampWrites) {
  unrecorded(() => encoder.beginComputePass({ label: "tpext", timestampWrites }).end());
}

/** A copy cannot take timestamps, nor can a pass for which the page takes only one. An empty pass on each side does.
 * @param {GPUCommandEncoder} encoder @param {Commands} commands @param {number} work */
export function stampBefore(encoder, commands, work) {
  if (commands.inPass) return undefined;
  const slot = takeSlot(commands, work);
  stamp(encoder, { querySet: slot.set, endOfPassWriteIndex: slot.begin });
  return slot;
}

/** @param {GPUCommandEncoder} encoder @param {Slot} slot */
export function stampAfter(encoder, slot) {
  stamp(encoder, { querySet: slot.set, beginningOfPassWriteIndex: slot.end });
}

/** Reads the page's queries too, saving earlier values that this pass will overwrite.
 * @param {GPUCommandEncoder} encoder @param {Commands} commands @param {number} work
 * @param {GPUComputePassTimestampWrites} writes @returns {boolean} whether the pass is timed */
export function borrowTiming(encoder, commands, work, writes) {
  const { querySet: set, beginningOfPassWriteIndex: begin, endOfPassWriteIndex: end } = writes;
  const overwritten = (/** @type {Timing} */ timing) =>
    timing.set === set && [timing.begin, timing.end].some((query) => query === begin || query === end);
  if (commands.unresolved.some(overwritten)) resolveHere(encoder, commands);
  if (begin === undefined || end === undefined || !(Math.max(begin, end) < set?.count)) return false;
  commands.unresolved.push({ work, set, begin, end });
  return true;
}

let [tidiedAt, readAt, reads] = [0, 0, 0];
let tidyingIsDue = false;
/** @type {any} */
let readTimer;

/** The recorder's own work is done at the end of a task that submits, when the page is likely to be waiting for the
 * GPU. What is left over, since it was done just now, falls to a timer.
 * @param {number} time */
export function tidySoon(time) {
  readTimer ??= setTimeout(readAll, 2 * READ_EVERY_MS);
  if (tidyingIsDue || time - tidiedAt < TIDY_EVERY_MS) return;
  tidyingIsDue = true;
  queueMicrotask(() => {
    tidyingIsDue = false;
    // A short script may end at any moment, and has no pace to keep.
    const isDue = reads < 32 || now() - readAt >= READ_EVERY_MS;
    if (isDue) readAll();
    if (isDue || queued.length >= 100) flush();
    tidiedAt = now();
  });
}

export function readAll() {
  clearTimeout(readTimer);
  [readTimer, readAt, reads] = [undefined, now(), reads + 1];
  for (const device of withUnread) readUnread(device);
}

/** @param {Device} device */
export function readUnread(device) {
  if (withUnread.delete(device)) ownSubmit(device, device.unread.splice(0));
}

/** The greatest common divisor of all timestamps so far, and their number. */
const steps = { divisor: 0n, count: 0 };

/** @param {bigint} timestamp */
function watchSteps(timestamp) {
  for (let rest = timestamp; rest; ) [steps.divisor, rest] = [rest, steps.divisor % rest];
  if (++steps.count === 8 && steps.divisor > 10_000n && steps.divisor <= 1_000_000n) {
    note("quantised_timestamps", "the browser rounds GPU times; see --enable-webgpu-developer-features");
  }
}

/** How many readings of the page's work are under way. */
export let readingCount = 0;

/** @param {Device} device @param {Reading} reading */
export function read(device, reading) {
  const count = reading.timings[0].submit ? 1 : 0;
  readingCount += count;
  const mapping = unrecorded(() =>
    reading.readout.mapped.mapAsync(api.GPUMapMode.READ, 0, reading.count * 8),
  );
  keepUntilDone(
    mapping
      .then(() => logTimings(device, reading))
      .finally(() => {
        readingCount -= count;
      }),
    () => note("lost_timestamps", "some GPU times were not read: the device went away first"),
  );
}

/** @param {Device} device @param {Reading} reading */
function logTimings(device, { readout, first, count, timings }) {
  const time = now();
  const { mapped, previous } = readout;
  const values = new BigUint64Array(mapped.getMappedRange(0, count * 8));
  for (const { work, begin, end, slot, submit } of timings) {
    const from = values[begin - first];
    const to = values[end - first];
    // A rejected submit leaves its queries as they were, and with them a readout that it should have filled.
    const isOld =
      slot && !inWorker ? to === slot.last : from === previous[begin - first] && to === previous[end - first];
    if (slot) slot.last = to;
    if (!submit) continue;
    // Some drivers give 0 for an empty pass.
    if (!isOld || (!to && !device.hadError && slot)) {
      submit.ran = true;
      const borrowed = slot ? undefined : true;
      log({
        event: "gpu_time",
        context,
        time,
        pass: work,
        submit: submit.id,
        begin_ns: `${from}`,
        end_ns: `${to}`,
        borrowed,
      });
      if (steps.count < 8) [from, to].forEach(watchSteps);
    }
    if (!--submit.untold && !submit.ran) emit("rejected", time, { id: submit.id });
  }
  for (const { slot, submit } of timings.toReversed()) if (slot && submit) device.freeSlots.push(slot);
  previous.set(values);
  mapped.unmap();
  device.spareReadouts.push(readout);
  if (timings.length >= 16) log(ownWork("tpext reads timestamps", time));
}
