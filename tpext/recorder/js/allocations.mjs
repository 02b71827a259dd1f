// The calls that create and destroy buffers and textures.

import { labelOf } from "./descriptors.mjs";
import { deviceOf } from "./devices.mjs";
import { api, now } from "./environment.mjs";
import { emit } from "./log.mjs";
import { collector, live, release, resourceId, viewedTextures } from "./resources.mjs";
import { stack } from "./stacks.mjs";
import { textureBytes } from "./texture_sizes.mjs";
import { observe } from "./wrap.mjs";

/**
 * @param {GPUDevice} gpu @param {GPUBuffer | GPUTexture} resource @param {number} size
 * @param {number} time @param {object} details
 */
function created(gpu, resource, size, time, details) {
  const end = now();
  const id = resourceId(resource);
  const device = deviceOf(gpu);
  const facts = { size, usage: resource.usage, device: device.id };
  const label = labelOf(resource);
  /** @type {WeakRef<any>} */
  const weak = new WeakRef(resource);
  if (device.unchecked.push({ resource: weak, id }) > 4096) device.unchecked.splice(0, 2048);
  live.set(id, { ...facts, buffer: resource instanceof api.GPUBuffer ? weak : undefined });
  collector.register(resource, id);
  emit("create", time, {
    end,
    id,
    ...facts,
    label,
    ...details,
    stack: stack(`${size} ${facts.usage} ${label}`),
  });
}

observe("GPUDevice", "createBuffer", (gpu, [descriptor], buffer, time) => {
  created(gpu, buffer, buffer.size, time, { mapped: descriptor.mappedAtCreation ? true : undefined });
});

observe("GPUDevice", "createTexture", (gpu, _args, texture, time) => {
  const extent = [texture.width, texture.height, texture.depthOrArrayLayers];
  created(gpu, texture, textureBytes(texture), time, { kind: "texture", format: texture.format, extent });
});

observe("GPUTexture", "createView", (texture, _args, view) => viewedTextures.set(view, texture));

for (const type of ["GPUBuffer", "GPUTexture"]) {
  observe(type, "destroy", (resource, _args, _result, time) => release(resourceId(resource), time));
}
