export async function setup() {
  const adapter = await navigator.gpu.requestAdapter();
  const device = await adapter.requestDevice();
  const U = GPUBufferUsage;
  const buffer = (label, size = 256) =>
    device.createBuffer({ label, size, usage: U.STORAGE | U.COPY_SRC | U.COPY_DST });
  const module = device.createShaderModule({
    code: `
    @group(0) @binding(0) var<storage, read> a: array<u32>;
    @group(0) @binding(1) var<storage, read_write> b: array<u32>;
    @compute @workgroup_size(1) fn main() { b[0] = a[0] + 1u; }`,
  });
  const pipeline = device.createComputePipeline({ layout: "auto", compute: { module } });
  const step = (encoder, label, from, to, wrap = (list) => list) => {
    const pass = encoder.beginComputePass({ label });
    pass.setPipeline(pipeline);
    pass.setBindGroup(
      0,
      device.createBindGroup({
        layout: pipeline.getBindGroupLayout(0),
        entries: wrap([
          { binding: 0, resource: { buffer: from } },
          { binding: 1, resource: { buffer: to } },
        ]),
      }),
    );
    pass.dispatchWorkgroups(1);
    pass.end();
  };
  return { adapter, device, buffer, step };
}
export async function done(result) {
  performance.measure(`RESULT ${JSON.stringify(result)}`, { start: 0, duration: 0 });
  globalThis.result = result;
  await globalThis.tpextRecorder?.finish();
}
