// A device's destruction.

import { deviceOf } from "./devices.mjs";
import { pending } from "./log.mjs";
import { releaseAll, unmapAll } from "./resources.mjs";
import { readUnread } from "./timing.mjs";
import { wrap } from "./wrap.mjs";

/** @import { Device } from "./devices.mjs" */

// The last GPU times would go with the device, so it lives until they are read, or until the page uses it again.
wrap("GPUDevice", "destroy", (gpu, args, original) => {
  const device = deviceOf(gpu);
  unmapAll(device.id);
  releaseAll(device.id);
  readUnread(device);
  device.destroy = () => {
    device.destroy = undefined;
    device.isGone = true;
    dying.delete(device);
    original.apply(gpu, args);
  };
  dying.add(device);
  if (pending.size) Promise.all(pending).then(() => device.destroy?.());
  else device.destroy();
});

/** @type {Set<Device>} */
const dying = new Set();

export function finishDying() {
  if (dying.size) for (const device of dying) device.destroy?.();
}
