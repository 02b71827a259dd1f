// Records what a page or a worker asks of WebGPU, and when the GPU did it, as JSON lines.
// schemas/formats/recording.json describes the lines, docs/capture/webgpu.md the use. It must run before the first
// WebGPU call. This module loads the others, ends the recording and defines `tpextRecorder`.
//
// ../bundle.py joins the modules into one script, so no two may declare the same name.

import "./allocations.mjs";
import "./copies.mjs";
import "./messages.mjs";
import "./passes.mjs";
import "./submits.mjs";
import { inWorker, scope, setTimeout } from "./environment.mjs";
import { logFrame } from "./frames.mjs";
import { closeLog, flush, kept, log, note, pending } from "./log.mjs";
import { phase } from "./phases.mjs";
import { building } from "./pipelines.mjs";
import { readAll, readingCount, withUnread } from "./timing.mjs";
import { replace, stopWrapping } from "./wrap.mjs";

/**
 * @typedef {object} TpextRecorder
 * @property {<T>(name: string, work: () => T) => T} phase Runs `work` as a named phase.
 * @property {() => Promise<Blob>} finish Ends the recording and gives its lines.
 * @property {(name?: string, ...others: Blob[]) => Promise<void>} save Finishes and downloads.
 */

/** @param {string} reason who ends it: the page, or `tpext record` */
async function finish(reason) {
  stopWrapping();
  logFrame();
  readAll();
  while (pending.size) await Promise.all(pending);
  stop(reason);
  return new Blob(kept, { type: "application/jsonl" });
}

/** @param {string} reason */
function stop(reason) {
  for (const line of building) log(line);
  building.clear();
  if (withUnread.size || readingCount)
    note("lost_timestamps", "some GPU times were not read: the script exited first");
  closeLog(reason);
}

/** @type {TpextRecorder["save"]} */
async function save(name = "recording.jsonl", ...others) {
  const href = URL.createObjectURL(new Blob([await finish("page"), ...others]));
  if (!scope.__tpextSink) Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

if (scope.document) {
  if (scope.tpextRecorderOptions) addEventListener("beforeunload", flush);
} else if (inWorker) {
  // A page often terminates a worker as soon as it hears from it.
  for (const method of ["postMessage", "close"]) {
    replace(scope, method, (self, args, original) => {
      flush();
      return original.apply(self, args);
    });
  }
}

/** @type {TpextRecorder} */
const recorder = { phase, finish: () => finish("page"), save };
scope.tpextRecorder = recorder;
scope.__tpextDriver = { flush, stop, finish: () => finish("driver").then(() => {}) };
