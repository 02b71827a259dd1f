// Three frames of two passes in a debug group. The last frame's submit is rejected.
import { allocate } from "engine";

const device = await (await navigator.gpu.requestAdapter()).requestDevice();

function loadLevel() {
  globalThis.level = allocate(device, 256);
}

function build(size, name) {
  const module = device.createShaderModule({ code: `@compute @workgroup_size(${size}) fn ${name}() {}` });
  return device.createComputePipelineAsync({ label: "e", layout: "auto", compute: { module } });
}

function drawFrame(pipelines, isFaulty) {
  const encoder = device.createCommandEncoder({ label: "main" });
  encoder.pushDebugGroup("Culling");
  for (const pipeline of pipelines) {
    const pass = encoder.beginComputePass();
    if (!isFaulty) pass.setPipeline(pipeline);
    pass.dispatchWorkgroups(1);
    pass.end();
  }
  encoder.popDebugGroup();
  device.queue.submit([encoder.finish()]);
}

loadLevel();
const pipelines = [await build(1, "cull"), await build(2, "sort")];
device.onuncapturederror = () => {
  globalThis.over = true;
};
for (const isFaulty of [false, false, true]) {
  await new Promise(requestAnimationFrame);
  drawFrame(pipelines, isFaulty);
}
