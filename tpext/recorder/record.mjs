// Records a Node or Deno script. Import it before the script uses WebGPU: `node --import .../record.mjs script.mjs`.
// The recording goes to the file that TPEXT_RECORDING names, or to recording.jsonl.

import { openSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";

const url = pathToFileURL(resolve(process.argv[1] ?? "script")).href;

// Node has no WebGPU of its own, so the classes are those of the package `webgpu` that the script would import.
const api = globalThis.GPUDevice
  ? globalThis
  : (await import(pathToFileURL(createRequire(url).resolve("webgpu")).href)).globals;

const file = openSync(process.env.TPEXT_RECORDING ?? "recording.jsonl", "w");
globalThis.tpextRecorderOptions = { api, url, ...globalThis.tpextRecorderOptions };
globalThis.__tpextSink = (text) => writeFileSync(file, text);
await import("./recorder.js");

// process.exit() leaves no time to wait for the last GPU times.
process.once("beforeExit", () => globalThis.__tpextDriver.finish());
process.once("exit", () => globalThis.__tpextDriver.stop("driver"));
