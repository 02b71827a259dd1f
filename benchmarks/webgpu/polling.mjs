// For `node --import`, before the recorder.

import { globals } from "webgpu";
import { pollEvery100ms } from "./mistakes.mjs";

pollEvery100ms(globals.GPUBuffer);
