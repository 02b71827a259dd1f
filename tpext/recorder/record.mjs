// Records a Node or Deno script. Import it before the script uses WebGPU: `node --import .../record.mjs script.mjs`.
// The recording goes to the file that TPEXT_RECORDING names, or to recording.jsonl.

import { openSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";

const url = pathToFileURL(resolve(process.argv[1] ?? "script")).href;

/** Dawn rounds GPU times to 65,536 ns unless this is among the features that `create` disables. */
function withExactTimes(flags) {
  const key = "disable-dawn-features=";
  const disabled = flags.filter((flag) => flag.startsWith(key)).map((flag) => flag.slice(key.length));
  return [...flags.filter((flag) => !flag.startsWith(key)), key + [...disabled, "timestamp_quantization"]];
}

/** The classes of the package `webgpu` that the script would import, as Node has no WebGPU of its own. */
async function importDawn() {
  // A module's exports cannot be replaced, so `create` is wrapped as the package loads its native part.
  const { dlopen } = process;
  process.dlopen = (module, ...rest) => {
    dlopen(module, ...rest);
    const { create, globals } = module.exports;
    if (create && globals) module.exports = { globals, create: (flags) => create(withExactTimes(flags)) };
  };
  try {
    return (await import(pathToFileURL(createRequire(url).resolve("webgpu")).href)).globals;
  } finally {
    process.dlopen = dlopen;
  }
}

const api = globalThis.GPUDevice ? globalThis : await importDawn();

const file = openSync(process.env.TPEXT_RECORDING ?? "recording.jsonl", "w");
globalThis.tpextRecorderOptions = { api, url, ...globalThis.tpextRecorderOptions };
globalThis.__tpextSink = (text) => writeFileSync(file, text);
if (!globalThis.tpextRecorder) await import("./js/index.mjs");

// process.exit() leaves no time to wait for the last GPU times.
process.once("beforeExit", () => globalThis.__tpextDriver.finish());
process.once("exit", () => globalThis.__tpextDriver.stop("driver"));
