// Tells an upload of data that the page has just read back, by a few of its words. Those never leave the page.

import { resourceId } from "./resources.mjs";
import { observe, wrap } from "./wrap.mjs";

const WORDS = 32;
const LEAST_BYTES = 256;
const MOST_KEPT = 512;
/** The latest read-backs by their rounded size, and then by their digest. @type {Map<number, Map<number, number>>} */
const readBacks = new Map();
/** What is mapped for writing, and then the read-back that it holds. @type {WeakMap<object, ArrayBuffer | number>} */
const staged = new WeakMap();
let keptCount = 0;
/** Read-backs since the last that was uploaded. After MOST_KEPT the search ends, and so does its cost. */
let unmatched = 0;

/** Libraries pad sizes to 4 or 16 bytes. @param {number} bytes */
const paddedSize = (bytes) => Math.ceil(bytes / 16);

/** There is none for data whose words are nearly all alike, as zeros would match by chance.
 * @param {ArrayBufferLike} memory @param {number} start @param {number} bytes */
function digestOf(memory, start, bytes) {
  const view = new DataView(memory, start, bytes);
  const words = (paddedSize(bytes) - 1) * 4;
  let [digest, last, changes] = [0, 0, 0];
  for (let i = 0; i < WORDS; i++) {
    // Half are from the start, which a cache of a fixed size fills first.
    const word = view.getInt32(4 * (i % 2 ? i : Math.floor(((i * 0.618034) % 1) * words)));
    if (word !== last) changes++;
    digest = Math.imul(digest ^ word, 16777619) + (digest >>> 15);
    last = word;
  }
  return changes > 4 ? digest : undefined;
}

/** The id of the buffer from which the page read these bytes, if it did. Each read-back matches once.
 * @param {ArrayBufferLike} memory @param {number} start @param {number} bytes */
function originOf(memory, start, bytes) {
  const alike = readBacks.get(paddedSize(bytes));
  const digest = alike && digestOf(memory, start, bytes);
  if (digest === undefined) return undefined;
  const id = alike?.get(digest);
  if (alike?.delete(digest)) unmatched = 0;
  return id;
}

/** The same, for the data of a writeBuffer. @param {any[]} args @param {number} bytes */
export function originOfWrite([, , data, offset = 0], bytes) {
  if (bytes < LEAST_BYTES || !readBacks.size) return undefined;
  const start = (data.byteOffset ?? 0) + Math.trunc(Number(offset)) * (data.BYTES_PER_ELEMENT ?? 1);
  const memory = data.buffer ?? data;
  return start >= 0 && start + bytes <= memory.byteLength ? originOf(memory, start, bytes) : undefined;
}

/** The same, for the source of a copy. @param {object | undefined} buffer */
export function originOfCopy(buffer) {
  const id = buffer && staged.get(buffer);
  return typeof id === "number" ? id : undefined;
}

observe("GPUBuffer", "getMappedRange", (buffer, _args, range) => {
  if (unmatched > MOST_KEPT) return;
  const bytes = range.byteLength;
  if (bytes < LEAST_BYTES) return;
  const MAP_READ = 1;
  if (!(buffer.usage & MAP_READ)) {
    staged.set(buffer, range);
    return;
  }
  if (++unmatched > MOST_KEPT || ++keptCount % MOST_KEPT === 0) readBacks.clear();
  const digest = unmatched > MOST_KEPT ? undefined : digestOf(range, 0, bytes);
  if (digest === undefined) return;
  const size = paddedSize(bytes);
  readBacks.set(size, (readBacks.get(size) ?? new Map()).set(digest, resourceId(buffer)));
});

wrap("GPUBuffer", "unmap", (buffer, args, original) => {
  const range = staged.get(buffer);
  if (typeof range === "object") {
    const id = originOf(range, 0, range.byteLength);
    if (id) staged.set(buffer, id);
    else staged.delete(buffer);
  }
  return original.apply(buffer, args);
});
