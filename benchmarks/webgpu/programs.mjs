// Programs on which the recorder's cost is measured. A step ends when its GPU work has.

/** A pass that reads one buffer and writes the other, with `rounds` of arithmetic for each element. */
function kernel(device, rounds, from, to) {
  const code = `
    @group(0) @binding(0) var<storage, read> a: array<f32>;
    @group(0) @binding(1) var<storage, read_write> b: array<f32>;
    @compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
      var x = a[id.x];
      for (var i = 0; i < ${rounds}; i++) { x = sin(x) * 1.01 + 0.1; }
      b[id.x] = x;
    }`;
  const module = device.createShaderModule({ code });
  const pipeline = device.createComputePipeline({ layout: "auto", compute: { module } });
  const entries = [from, to].map((buffer, binding) => ({ binding, resource: { buffer } }));
  const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  const [label, workgroups] = [`${rounds} rounds`, to.size / 1024];
  return (encoder) => {
    const pass = encoder.beginComputePass({ label });
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.dispatchWorkgroups(workgroups);
    pass.end();
  };
}

/** For each program, the passes of each submit in a step. */
function programs(device) {
  const chain = (size, rounds) => {
    const buffers = [0, 1].map(() => device.createBuffer({ size, usage: GPUBufferUsage.STORAGE }));
    return rounds.map((count, i) => kernel(device, count, buffers[i % 2], buffers[1 - (i % 2)]));
  };
  const pair = chain(64 << 10, [4, 4]);
  const tiny = Array.from({ length: 64 }, (_, i) => pair[i % 2]);
  return {
    heavy: [chain(16 << 20, [200, 400, 800, 1600, 800, 200])],
    submits: tiny.map((pass) => [pass]),
    batched: [tiny],
  };
}

/** Each program's mean step in milliseconds. A mean, as some of the recorder's work falls into few steps. */
export async function measure(gpu, steps) {
  const device = await (await gpu.requestAdapter()).requestDevice();
  const means = {};
  for (const [name, submits] of Object.entries(programs(device))) {
    let start = 0;
    for (let step = -Math.ceil(steps / 4); step < steps; step++) {
      if (step === 0) start = performance.now();
      for (const passes of submits) {
        const encoder = device.createCommandEncoder();
        for (const pass of passes) pass(encoder);
        device.queue.submit([encoder.finish()]);
      }
      await device.queue.onSubmittedWorkDone();
    }
    means[name] = (performance.now() - start) / steps;
  }
  return means;
}
