// Adapters and devices. Each device gets timestamp queries, which are hidden from a page that did not ask for them.

import { amended, labelOf, withArray } from "./descriptors.mjs";
import { api, now, scope } from "./environment.mjs";
import { reportError } from "./errors.mjs";
import { emit, lastId, note } from "./log.mjs";
import { releaseAll } from "./resources.mjs";
import { stack } from "./stacks.mjs";
import { followed, replace, wrap } from "./wrap.mjs";

/** @import { Readout, Slot, Timing } from "./timing.mjs" */

/**
 * @typedef {object} Device
 * @property {number} id
 * @property {GPUDevice} gpu
 * @property {boolean} timed whether it has timestamp queries
 * @property {GPUQuerySet} [querySet] the last that was made
 * @property {number} queries how many have been taken from all its sets
 * @property {Slot[]} freeSlots
 * @property {Readout[]} spareReadouts
 * @property {Timing[]} unread submitted, and not yet resolved
 * @property {() => void} [destroy] set while its destruction waits for the last GPU times
 * @property {boolean} [hadError]
 * @property {boolean} [isGone]
 * @property {{resource: WeakRef<any>, id: number}[]} unchecked its latest allocations
 * @property {number[]} failed allocations that no error has been put down to yet
 */

const TIMESTAMPS = "timestamp-query";
/** By GPUDevice and by GPUQueue. @type {WeakMap<object, Device>} */
export const devices = new WeakMap();
const wantsTimestamps = () => scope.tpextRecorderOptions?.timestamps !== false;

/** @param {GPUDevice} gpu @returns {Device} */
export function deviceOf(gpu) {
  return devices.get(gpu) ?? addDevice(gpu);
}

/** @param {GPUDevice} gpu @param {GPUAdapter} [adapter] @returns {Device} */
function addDevice(gpu, adapter) {
  const id = ++lastId.device;
  const timed = wantsTimestamps() && gpu.features.has(TIMESTAMPS);
  const lists = { freeSlots: [], spareReadouts: [], unread: [], unchecked: [], failed: [] };
  /** @type {Device} */
  const device = { id, gpu, timed, queries: 0, ...lists };
  devices.set(gpu, device).set(gpu.queue, device);
  const { vendor, architecture, description, isFallbackAdapter } = gpu.adapterInfo ?? {};
  emit("device", now(), {
    id,
    label: labelOf(gpu),
    adapter: [vendor, architecture, description].filter(Boolean).join(" "),
    software: isFallbackAdapter,
    timestamps: timed,
    f16: (adapter ?? gpu).features.has("shader-f16"),
  });
  if (!timed) {
    const why = wantsTimestamps() ? `the device lacks ${TIMESTAMPS}` : "timestamps are turned off";
    note("no_timestamps", `no GPU times: ${why}`);
  }
  gpu.addEventListener("uncapturederror", (event) => reportError(device, event.error));
  gpu.lost.then(({ reason, message }) => {
    if (reason !== "destroyed") emit("error", now(), { kind: "device_lost", message });
    device.isGone = true;
    releaseAll(id);
  });
  return device;
}

wrap("GPU", "requestAdapter", (gpu, args, original) =>
  followed(
    original.apply(gpu, args),
    (adapter) => adapter || note("no_adapter", "the page got no GPU adapter"),
  ),
);

/** For each device to which the recorder added TIMESTAMPS, its features without that. A page that saw it might
 * take another path.
 * @type {WeakMap<object, GPUSupportedFeatures>} */
const shownFeatures = new WeakMap();
const featuresProperty =
  api.GPUDevice && Object.getOwnPropertyDescriptor(api.GPUDevice.prototype, "features");
if (featuresProperty?.configurable) {
  replace(featuresProperty, "get", (gpu, _args, original) => shownFeatures.get(gpu) ?? original.call(gpu));
  Object.defineProperty(api.GPUDevice.prototype, "features", featuresProperty);
}

/** @param {GPUDevice} gpu */
function hideTimestamps(gpu) {
  /** @type {any} */
  const asked = new Set([...gpu.features].filter((feature) => feature !== TIMESTAMPS));
  const value = new Proxy(gpu.features, {
    get(features, key) {
      if (key === "size") return asked.size;
      const member = Reflect.get(features, key);
      return typeof member === "function" && asked[key] && !(key in {}) ? asked[key].bind(asked) : member;
    },
  });
  shownFeatures.set(gpu, value);
  if (!featuresProperty?.configurable) Reflect.defineProperty(gpu, "features", { value, configurable: true });
}

wrap("GPUAdapter", "requestDevice", async (adapter, [given], original) => {
  let descriptor = withArray(given, "requiredFeatures");
  const { requiredFeatures: asked = [] } = descriptor ?? {};
  const add =
    wantsTimestamps() &&
    adapter.features.has(TIMESTAMPS) &&
    Array.isArray(asked) &&
    !asked.includes(TIMESTAMPS);
  if (add) descriptor = amended(descriptor, { requiredFeatures: [...asked, TIMESTAMPS] });
  const gpu = await original.call(adapter, descriptor);
  addDevice(gpu, adapter);
  if (add) hideTimestamps(gpu);
  return gpu;
});

/** Chromium allows timestamp queries under this feature too. */
const TIMESTAMPS_INSIDE_PASSES = "chromium-experimental-timestamp-query-inside-passes";

// A page that tries whether it can make timestamp queries gets the answer that it would get unrecorded.
replace(api.GPUDevice?.prototype, "createQuerySet", (gpu, args, original) => {
  const shown = shownFeatures.get(gpu);
  if (shown && !shown.has(TIMESTAMPS_INSIDE_PASSES) && args[0]?.type === "timestamp")
    throw new TypeError(
      "Failed to execute 'createQuerySet' on 'GPUDevice': Use of timestamp queries requires the " +
        `'${TIMESTAMPS}' feature to be enabled on [Device${gpu.label ? ` "${gpu.label}"` : " (unlabeled)"}].`,
    );
  return original.apply(gpu, args);
});

wrap("GPUDevice", "popErrorScope", (gpu, args, original) => {
  const site = stack();
  return followed(original.apply(gpu, args), (error) => error && reportError(deviceOf(gpu), error, site));
});
