// Three steps of: fill -> double -> copy -> read back. `aside` shares no buffer with the others.

const CODE = `
  @group(0) @binding(0) var<storage, read> source: array<u32>;
  // @group(0) @binding(0) var<storage, read_write> comment: array<u32>;
  @binding(1) @group(0) var<storage, read_write> result: array<u32>;
  @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    result[id.x] = source[id.x] * 2;
  }`;

export async function run(steps = 3) {
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  if (device.features.has("timestamp-query")) throw new Error("the page sees the recorder's feature");
  device.pushErrorScope("validation");
  const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const buffer = (label, size, usage = STORAGE | COPY_SRC | COPY_DST) =>
    device.createBuffer({ label, size, usage });
  const [a, b, c, x, y] = ["a", "b", "c", "x", "y"].map((label) => buffer(label, 1024));
  const compute = { module: device.createShaderModule({ code: CODE }) };
  const pipeline = await device.createComputePipelineAsync({ label: "times two", layout: "auto", compute });

  function double(encoder, label, ...buffers) {
    const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
    const pass = encoder.beginComputePass({ label });
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.dispatchWorkgroups(4);
    pass.end();
  }

  for (let step = 1; step <= steps; step++) {
    await tpextRecorder.phase(`step ${step}`, async () => {
      const readback = buffer("readback", 256, MAP_READ | COPY_DST);
      device.queue.writeBuffer(a, 0, new Uint32Array(256).fill(step));
      const encoder = device.createCommandEncoder();
      double(encoder, "first", a, b);
      double(encoder, "second", b, c);
      encoder.copyBufferToBuffer(c, 0, readback, 0, 256);
      double(encoder, "aside", x, y);
      device.queue.submit([encoder.finish()]);
      await readback.mapAsync(GPUMapMode.READ);
      const [value] = new Uint32Array(readback.getMappedRange());
      if (value !== step * 4) throw new Error(`read ${value} in step ${step}`);
      readback.destroy();
    });
  }
  await device.queue.onSubmittedWorkDone();
  for (const done of [a, b, c, x, x]) done.destroy(); // x twice, y never
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
}
