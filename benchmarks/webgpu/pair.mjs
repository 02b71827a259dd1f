// Runs one scene of mistakes.mjs in Node, and prints its frames' lengths. advice_pairs.py gives it the case, as a query.

import { create, globals } from "webgpu";
import { measure } from "./mistakes.mjs";

Object.assign(globalThis, globals);
globalThis.gpu = create([]);
console.log(JSON.stringify(await measure(gpu, Object.fromEntries(new URLSearchParams(process.argv[2])))));
await globalThis.tpextRecorder?.finish();
process.exit();
