// Copies and clears on an encoder, and uploads through the queue.

import { asArray } from "./descriptors.mjs";
import { commandsOf } from "./encoders.mjs";
import { api, now } from "./environment.mjs";
import { usedGpu } from "./frames.mjs";
import { context, cost, emit, lastId, log } from "./log.mjs";
import { resourceId } from "./resources.mjs";
import { originOfCopy, originOfWrite } from "./round_trips.mjs";
import { stack } from "./stacks.mjs";
import { isTallied, logHot, sampledStack, tally } from "./tallies.mjs";
import { regionBytes } from "./texture_sizes.mjs";
import { stampAfter, stampBefore } from "./timing.mjs";
import { wrap } from "./wrap.mjs";

/** The extent is the last argument of each call that has one. @param {string} call @param {any[]} args */
function listExtent(call, args) {
  if (call.includes("Texture") && args.length) args.push(asArray(args.pop()));
}

/** Each encoder call that moves bytes, as [source, destination, bytes].
 * @type {Record<string, (...args: any[]) => [object | undefined, object, number]>} */
const COPIES = {
  copyBufferToBuffer: (from, ...rest) =>
    rest[0] instanceof api.GPUBuffer
      ? [from, rest[0], rest[1] ?? from.size]
      : [from, rest[1], rest[3] ?? from.size - rest[0]],
  copyBufferToTexture: (from, to, extent) => [from.buffer, to.texture, regionBytes(to, extent)],
  copyTextureToBuffer: (from, to, extent) => [from.texture, to.buffer, regionBytes(from, extent)],
  copyTextureToTexture: (from, to, extent) => [from.texture, to.texture, regionBytes(to, extent)],
  clearBuffer: (buffer, offset = 0, size = buffer.size - offset) => [undefined, buffer, size],
};

for (const [call, describe] of Object.entries(COPIES)) {
  wrap("GPUCommandEncoder", call, (encoder, args, original) => {
    const commands = commandsOf.get(encoder);
    if (!commands) return original.apply(encoder, args);
    const time = now();
    const id = ++lastId.work;
    const { timed, isGone } = commands.device;
    const slot = timed && !isGone ? stampBefore(encoder, commands, id) : undefined;
    try {
      listExtent(call, args);
      original.apply(encoder, args);
    } finally {
      if (slot) stampAfter(encoder, slot);
    }
    const [from, to, size] = describe(...args);
    commands.work.push(id);
    cost.sampleCalls++;
    const ends = { src: from && resourceId(from), dst: resourceId(to), read_from: originOfCopy(from) };
    emit("copy", time, { id, call, ...ends, size: Number(size), stack: stack(), end: now() });
  });
}

const SMALL_BYTES = 16384;

/** Each queue call that uploads, as [destination, bytes].
 * @type {Record<string, (...args: any[]) => [object, number]>} */
const WRITES = {
  writeBuffer: (buffer, _at, data, offset = 0, count = undefined) => {
    const unit = data.BYTES_PER_ELEMENT ?? 1;
    return [buffer, count === undefined ? data.byteLength - offset * unit : count * unit];
  },
  writeTexture: (to, _data, _layout, extent) => [to.texture, regionBytes(to, extent)],
  copyExternalImageToTexture: (_image, to, extent) => [to.texture, regionBytes(to, extent)],
};

for (const [call, describe] of Object.entries(WRITES)) {
  wrap("GPUQueue", call, (queue, args, original) => {
    const time = now();
    listExtent(call, args);
    original.apply(queue, args);
    const end = now();
    const [target, bytes] = describe(...args);
    const [id, size] = [resourceId(target), Number(bytes)];
    const isSmall = call === "writeBuffer" && size <= SMALL_BYTES;
    if (isSmall && isTallied()) {
      const line = tally("write", time, end, sampledStack("write"));
      line.size = (line.size ?? 0) + size;
      if (line.ids.at(-1) !== id) line.ids.push(id);
    } else {
      const read_from = call === "writeBuffer" ? originOfWrite(args, size) : undefined;
      const line = { event: "write", context, time, id, call, size, read_from, stack: stack(isSmall), end };
      (isSmall ? logHot : log)(line);
    }
    usedGpu();
  });
}
