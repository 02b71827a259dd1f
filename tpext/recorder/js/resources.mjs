// The ids of buffers and textures, and which of them are alive.

import { now } from "./environment.mjs";
import { emit, lastId } from "./log.mjs";

/** By buffer and by texture. @type {WeakMap<object, number>} */
const resourceIds = new WeakMap();
/** @type {WeakMap<object, GPUTexture>} */
export const viewedTextures = new WeakMap();
/** @type {Map<number, {size: number, usage: number, device: number, buffer?: WeakRef<GPUBuffer>}>} */
export const live = new Map();
export const collector = new FinalizationRegistry((/** @type {number} */ id) => {
  if (live.delete(id)) emit("collected", now(), { id });
});

/** The id of a buffer, a texture or a view's texture. A canvas's texture has one, and no `create`.
 * @param {object} object */
export function resourceId(object) {
  const resource = viewedTextures.get(object) ?? object;
  let id = resourceIds.get(resource);
  if (id === undefined) {
    id = ++lastId.resource;
    resourceIds.set(resource, id);
  }
  return id;
}

/** @param {number} id @param {number} time @param {string} [cause] */
export function release(id, time, cause) {
  const facts = live.get(id);
  if (!facts) return;
  live.delete(id);
  emit("destroy", time, { id, size: facts.size, usage: facts.usage, cause });
}

/** @param {number} device */
export function releaseAll(device) {
  const time = now();
  for (const [id, facts] of live) {
    if (facts.device === device) release(id, time, "device");
  }
}

/** Does at once what a page sees of a device's destruction: mapped ranges detach, and pending maps are aborted.
 * @param {number} device */
export function unmapAll(device) {
  for (const facts of live.values()) {
    const buffer = facts.device === device ? facts.buffer?.deref() : undefined;
    if (buffer && buffer.mapState !== "unmapped") buffer.unmap();
  }
}
