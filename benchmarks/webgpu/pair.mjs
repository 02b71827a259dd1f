// Times one scene of mistakes.mjs in Node, and prints its frames' lengths.
// Usage: node [--import record.mjs] pair.mjs SCENE SIZE before|after FRAMES

import { create, globals } from "webgpu";
import { measure } from "./mistakes.mjs";

const [name, size, version, frames] = process.argv.slice(2);
Object.assign(globalThis, globals);
globalThis.gpu = create([]);
console.log(JSON.stringify(await measure(gpu, name, version === "after", Number(size), Number(frames))));
await globalThis.tpextRecorder?.finish();
process.exit();
