import { create, globals } from "webgpu";
import { measure } from "./programs.mjs";

Object.assign(globalThis, globals);
globalThis.gpu = create(["disable-dawn-features=timestamp_quantization"]);
console.log(JSON.stringify(await measure(gpu, Number(process.argv[2]))));
process.exit();
