// What WebGPU's calls cost a browser's GPU process, which a page's own clock does not see. Advice assumes these figures.

const CODE = `
  @group(0) @binding(0) var<uniform> u: vec4f;
  @vertex fn vs() -> @builtin(position) vec4f { return u; }
  @fragment fn fs() -> @location(0) vec4f { return vec4f(1); }`;
const FORMAT = "rgba8unorm";

/** A table. For each call it has the page's own time, and by how much the call lengthens the next wait. */
export async function callCosts(gpu) {
  const device = await (await gpu.requestAdapter()).requestDevice();
  const { queue } = device;
  const { UNIFORM, COPY_DST } = GPUBufferUsage;
  const compile = () => device.createShaderModule({ code: CODE });
  const build = (module) =>
    device.createRenderPipeline({
      layout: "auto",
      vertex: { module },
      fragment: { module, targets: [{ format: FORMAT }] },
    });
  const module = compile();
  const pipeline = build(module);
  const layout = pipeline.getBindGroupLayout(0);
  const texture = (size) =>
    device.createTexture({ format: FORMAT, size: [size, size], usage: GPUTextureUsage.RENDER_ATTACHMENT });
  const data = new Uint8Array(16e6).fill(1);
  const buffer = device.createBuffer({ size: data.length, usage: UNIFORM | COPY_DST });
  const bind = (i) =>
    device.createBindGroup({
      layout,
      entries: [{ binding: 0, resource: { buffer, offset: 256 * i, size: 64 } }],
    });
  const groups = Array.from({ length: 5000 }, (_, i) => bind(i));
  const draw = (pass) => {
    pass.setPipeline(pipeline);
    for (const group of groups) {
      pass.setBindGroup(0, group);
      pass.draw(0);
    }
  };
  const bundler = device.createRenderBundleEncoder({ colorFormats: [FORMAT] });
  draw(bundler);
  const bundles = [bundler.finish()];
  const view = texture(4).createView();
  const paint = (work) => {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] });
    work(pass);
    pass.end();
    queue.submit([encoder.finish()]);
  };
  const times = (count, call) => [count, () => Array.from({ length: count }, (_, i) => call(i))];
  const cases = {
    nothing: [1, () => {}],
    "bind group": times(2000, bind),
    "small write": times(4000, (i) => queue.writeBuffer(buffer, 256 * i, data, 0, 64)),
    megabyte: [16, () => queue.writeBuffer(buffer, 0, data)],
    buffer: times(500, () => device.createBuffer({ size: 256, usage: UNIFORM }).destroy()),
    "texture of 4 MB": times(10, () => texture(1000).destroy()),
    "shader module": times(20, compile),
    pipeline: times(20, () => build(module)),
    draw: [5000, () => paint(draw)],
    "draw in a bundle": [5000, () => paint((pass) => pass.executeBundles(bundles))],
  };
  const { vendor, architecture } = device.adapterInfo;
  const lines = [`${vendor} ${architecture}`, "us a call              page    after"];
  const median = (list) => list.sort((a, b) => a - b)[list.length >> 1];
  let idle = 0;
  for (const [name, [count, work]] of Object.entries(cases)) {
    const [own, waits] = [[], []];
    for (let round = 0; round < 15; round++) {
      const start = performance.now();
      work();
      const called = performance.now();
      paint(() => {});
      await queue.onSubmittedWorkDone();
      own.push(called - start);
      waits.push(performance.now() - called);
    }
    const each = (ms) => ((1000 * ms) / count).toFixed(2).padStart(9);
    lines.push(name.padEnd(18) + each(median(own)) + each(median(waits) - idle));
    idle ||= median(waits);
  }
  return lines.join("\n");
}
