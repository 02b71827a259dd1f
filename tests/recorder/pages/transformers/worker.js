import { AutoModel, env, Tensor } from "@huggingface/transformers";

Object.assign(env, { allowRemoteModels: false, allowLocalModels: true, localModelPath: "/models/" });
const runtime = `${location.origin}/ort/ort-wasm-simd-threaded.asyncify`;
Object.assign(env.backends.onnx.wasm, {
  numThreads: 1,
  wasmPaths: { mjs: `${runtime}.mjs`, wasm: `${runtime}.wasm` },
});

async function load() {
  return await AutoModel.from_pretrained("tiny", { device: "webgpu", dtype: "fp32" }); // loads
}

async function embed(model, tokens) {
  const input_ids = new Tensor("int64", BigInt64Array.from(tokens, BigInt), [1, tokens.length]);
  const { last_hidden_state } = await model({ input_ids }); // runs
  return last_hidden_state.data[0];
}

let model;
self.onmessage = async ({ data }) => {
  model ??= await load();
  postMessage(await embed(model, data));
};
