// Creates an onnxruntime-web session and runs it a few times, on inputs of zeros.
//
//   ?cache=lazyRelease   the storage buffer cache: bucket, simple or lazyRelease
//   &model=model.onnx    a model in this folder
//   &size=16             the length of each dimension that the model leaves open
//   &runs=3
//   &profile             also print onnxruntime's own profile
//   &proxy               run onnxruntime in a worker

export {};

/** @type {any} */
const scope = globalThis;
const { ort } = scope;
const options = new URLSearchParams(location.search);

/** The recorder takes each `performance.measure` as a phase.
 * @template T @param {string} name @param {() => Promise<T>} work */
async function measured(name, work) {
  const start = performance.now();
  const result = await work();
  performance.measure(name, { start });
  return result;
}

/** @param {{name: string, type: string, shape: (number | string)[]}} input */
function zeros({ name, type, shape }) {
  const dims = shape.map((dim, axis) =>
    typeof dim === "number" ? dim : axis ? Number(options.get("size") ?? 16) : 1,
  );
  const data = Array(dims.reduce((product, dim) => product * dim, 1)).fill(0);
  return [name, new ort.Tensor(type, data, dims)];
}

try {
  ort.env.wasm.numThreads = 1;
  ort.env.wasm.proxy = options.has("proxy");
  const model = await (await fetch(options.get("model") ?? "model.onnx")).arrayBuffer();
  const session = await measured("session_create", () =>
    ort.InferenceSession.create(model, {
      executionProviders: [{ name: "webgpu", storageBufferCacheMode: options.get("cache") ?? "lazyRelease" }],
      enableProfiling: options.has("profile"),
    }),
  );
  for (let run = 1; run <= Number(options.get("runs") ?? 3); run++) {
    const feeds = Object.fromEntries(session.inputMetadata.map(zeros));
    await measured(`run ${run}`, () => session.run(feeds));
  }
  if (options.has("profile")) await session.endProfiling();
  await measured("session_release", () => session.release());
} catch (error) {
  reportError(error);
}
await scope.tpextRecorder?.finish();
scope.done = true;
