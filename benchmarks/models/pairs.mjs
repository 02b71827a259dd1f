// Models in onnxruntime-web, before and after one fix. It prints the median run in milliseconds.
// It needs Node 24: under Node 20 the first run does not end.
//
//   node [--import RECORD] pairs.mjs PROGRAM before|after RUNS

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { create, globals } from "webgpu";
import { model, node, numbers, port, weight } from "./onnx.mjs";

Object.assign(globalThis, globals);
// Dawn for Node does not take shared memory, which onnxruntime's is.
const { writeBuffer } = GPUQueue.prototype;
GPUQueue.prototype.writeBuffer = function (buffer, at, data, offset, size) {
  writeBuffer.call(this, buffer, at, new Uint8Array(data, offset, size).slice());
};
globalThis.navigator ??= {};
navigator.gpu = create(["enable-dawn-features=vulkan_enable_f16_on_nvidia"]);
const ort = await import("onnxruntime-web/webgpu");
const wasm = createRequire(import.meta.url).resolve("onnxruntime-web/ort-wasm-simd-threaded.asyncify.wasm");
Object.assign(ort.env.wasm, { numThreads: 1, wasmBinary: readFileSync(wasm) });

const range = (count) => Array.from({ length: count }, (_, i) => i);
const tensor = (type, dims) => new ort.Tensor(type, numbers(type, dims), dims);
const open = (graph, options) =>
  ort.InferenceSession.create(model(graph), { executionProviders: ["webgpu"], ...options });

/** Layers of one operator and Tanh. The fix is float16. */
async function layers(isFixed, op, dims, weightDims, count, attributes) {
  const type = isFixed ? "float16" : "float32";
  const session = await open({
    nodes: range(count).flatMap((i) => [
      node(op, [`x${i}`, `w${i}`], `y${i}`, attributes),
      node("Tanh", [`y${i}`], `x${i + 1}`),
    ]),
    weights: range(count).map((i) => weight(`w${i}`, type, weightDims)),
    inputs: [port("x0", type, dims)],
    outputs: [port(`x${count}`, type, dims)],
  });
  const x0 = tensor(type, dims);
  return () => session.run({ x0 });
}

/** Each layer has a state that is fed back, and that may grow: by a prompt of `rows`, and then row by row.
 * The fix keeps those on the GPU. */
async function stateful(isFixed, count, rows, width, grows) {
  const [type, all] = ["float32", range(count)];
  const graph = {
    nodes: all.flatMap((i) => [
      node("MatMul", [`x${i}`, `w${i}`], `y${i}`),
      grows
        ? node("Concat", [`past${i}`, `y${i}`], `present${i}`, { axis: 0 })
        : node("Add", [`past${i}`, `y${i}`], `present${i}`),
      node("ReduceMean", [`present${i}`], `mean${i}`, { axes: [0] }),
      node("Add", [`mean${i}`, `y${i}`], `x${i + 1}`),
    ]),
    weights: all.map((i) => weight(`w${i}`, type, [width, width])),
    inputs: [port("x0", type, ["new", width]), ...all.map((i) => port(`past${i}`, type, ["past", width]))],
    outputs: [
      port(`x${count}`, type, ["new", width]),
      ...all.map((i) => port(`present${i}`, type, ["all", width])),
    ],
  };
  const kept = Object.fromEntries(all.map((i) => [`present${i}`, "gpu-buffer"]));
  const session = await open(graph, isFixed ? { preferredOutputLocation: kept } : {});
  const token = tensor(type, [1, width]);
  const feeds = { x0: grows ? tensor(type, [rows, width]) : token };
  for (const i of all) feeds[`past${i}`] = tensor(type, [grows ? 0 : rows, width]);
  return async function decode() {
    const outputs = await session.run(feeds);
    feeds.x0 = token;
    for (const i of all) {
      feeds[`past${i}`].dispose();
      feeds[`past${i}`] = outputs[`present${i}`];
    }
  };
}

/** The WebGPU provider has no Hardmax. The fix is an operator that it has. */
async function fallback(isFixed) {
  const [type, dims] = ["float32", [64, 256]];
  const session = await open({
    nodes: [
      node("MatMul", ["x", "w"], "mixed"),
      node("Tanh", ["mixed"], "bent"),
      node(isFixed ? "Softmax" : "Hardmax", ["bent"], "chosen"),
      node("Sigmoid", ["chosen"], "gate"),
      node("Mul", ["gate", "mixed"], "y"),
    ],
    weights: [weight("w", type, [256, 256])],
    inputs: [port("x", type, dims)],
    outputs: [port("y", type, dims)],
  });
  const x = tensor(type, dims);
  return () => session.run({ x });
}

const PROGRAMS = {
  fallback,
  small_cache: (isFixed) => stateful(isFixed, 3, 64, 128, true),
  large_cache: (isFixed) => stateful(isFixed, 8, 1024, 512, true),
  state: (isFixed) => stateful(isFixed, 2, 4096, 512, false),
  products: (isFixed) => layers(isFixed, "MatMul", [1024, 2048], [2048, 2048], 12),
  narrow_products: (isFixed) => layers(isFixed, "MatMul", [128, 4096], [4096, 4096], 6),
  scalings: (isFixed) => layers(isFixed, "Mul", [4, 1024, 1024], [1024], 200),
  convolutions: (isFixed) =>
    layers(isFixed, "Conv", [1, 256, 64, 64], [256, 256, 3, 3], 24, { pads: [1, 1, 1, 1] }),
};

const [name, version, runs] = process.argv.slice(2);
const run = await PROGRAMS[name](version === "after");
const lengths = [];
for (const _ of range(Number(runs))) {
  const start = performance.now();
  await run();
  lengths.push(performance.now() - start);
}
console.log(
  name,
  version,
  lengths
    .slice(1)
    .sort((a, b) => a - b)
    [(lengths.length - 1) >> 1].toFixed(2),
);
await globalThis.tpextRecorder?.finish();
process.exit();
