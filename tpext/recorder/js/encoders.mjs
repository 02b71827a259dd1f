// Command encoders, which gather the work that a submit carries.

import { labelOf } from "./descriptors.mjs";
import { deviceOf } from "./devices.mjs";
import { usedGpu } from "./frames.mjs";
import { privateMap } from "./private_map.mjs";
import { resolveHere } from "./timing.mjs";
import { wrap } from "./wrap.mjs";

/** @import { Commands } from "./timing.mjs" */

/** By command encoder, then by command buffer. @type {ReturnType<typeof privateMap<Commands>>} */
export const commandsOf = privateMap();

/** @type {number[]} */
export const NONE = [];

wrap("GPUDevice", "createCommandEncoder", (gpu, args, original) => {
  const encoder = original.apply(gpu, args);
  const [device, label] = [deviceOf(gpu), labelOf(args[0])];
  commandsOf.set(encoder, {
    device,
    label,
    work: [],
    later: [],
    unresolved: [],
    readings: [],
    inPass: false,
  });
  usedGpu();
  return encoder;
});

wrap("GPUCommandEncoder", "finish", (encoder, args, original) => {
  const commands = commandsOf.get(encoder);
  if (commands) resolveHere(encoder, commands);
  const buffer = original.apply(encoder, args);
  commandsOf.set(buffer, commands);
  commandsOf.set(encoder, undefined);
  return buffer;
});
