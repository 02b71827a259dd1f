// Makes mapAsync in Node settle as in a browser that polls its GPU every 100 ms. Import it before the recorder.

import { globals } from "webgpu";

const { mapAsync } = globals.GPUBuffer.prototype;
globals.GPUBuffer.prototype.mapAsync = async function (...args) {
  await mapAsync.apply(this, args);
  await new Promise((go) => setTimeout(go, 100 - (performance.now() % 100)));
};
