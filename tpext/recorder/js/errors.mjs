// WebGPU's errors, and the allocations that caused them.

import { api, now } from "./environment.mjs";
import { emit, keepUntilDone, pending } from "./log.mjs";
import { unrecorded } from "./wrap.mjs";

/** @import { Device } from "./devices.mjs" */

/** @param {Device} device @param {GPUError} error @param {number} [stack] where the page caught it */
export function reportError(device, error, stack) {
  device.hadError = true;
  const is = (/** @type {string} */ type) => api[type] && error instanceof api[type];
  const kind = is("GPUOutOfMemoryError")
    ? "out_of_memory"
    : is("GPUInternalError")
      ? "internal"
      : "validation";
  const [time, message] = [now(), error.message.slice(0, 2000)];
  if (kind === "validation" && !/create_?(buffer|texture)\b|(buffer|texture) (size|dimension)/i.test(message))
    return emit("error", time, { kind, message, stack });
  const checked = findFailed(device);
  keepUntilDone(
    Promise.all([...pending, checked]).then(() => {
      emit("error", time, { kind, message, stack, id: device.failed.shift() });
      if (stack) device.failed.length = 0; // a scope reports only its first error
    }),
  );
}

/** A failed allocation gives an object like any other, and only using it tells. An error scope around the page's
 * own call would take the error from the page.
 * @param {Device} device */
async function findFailed({ gpu, unchecked, failed }) {
  const checks = unchecked.splice(0).map(async ({ resource, id }) => {
    const object = resource.deref();
    if (!object) return [];
    const error = await unrecorded(() => {
      gpu.pushErrorScope("validation");
      if (object instanceof api.GPUBuffer) {
        const encoder = gpu.createCommandEncoder();
        encoder.clearBuffer(object, 0, 0);
        encoder.finish();
      } else object.createView();
      return gpu.popErrorScope();
    });
    return /\bis invalid\b/.test(error?.message ?? "") ? [id] : [];
  });
  for (const id of (await Promise.all(checks)).flat()) {
    failed.push(id);
    emit("failed", now(), { id });
  }
}
