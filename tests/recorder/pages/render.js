// Two frames: `shadow` draws into a texture, which `scene` samples. The page times both passes
// itself, with the same two queries, and reports what it read of `scene` as a measure's name.

const CODE = `
  @group(0) @binding(0) var shadow: texture_2d<f32>;
  @vertex fn corner(@location(0) at: vec2f) -> @builtin(position) vec4f { return vec4f(at, 0, 1); }
  @fragment fn plain() -> @location(0) vec4f { return vec4f(1); }
  @fragment fn lit() -> @location(0) vec4f { return textureLoad(shadow, vec2u(0), 0); }`;

export async function run() {
  const adapter = await navigator.gpu.requestAdapter();
  const device = await adapter.requestDevice({ requiredFeatures: ["timestamp-query"] });
  device.pushErrorScope("validation");
  const format = "rgba8unorm";
  const usage = GPUTextureUsage.RENDER_ATTACHMENT | GPUTextureUsage.TEXTURE_BINDING;
  const shadow = device.createTexture({ label: "shadow", size: [32, 32], format, usage });
  const scene = device.createTexture({ label: "scene", size: [64, 16], mipLevelCount: 3, format, usage });
  const { VERTEX, QUERY_RESOLVE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const vertices = device.createBuffer({ label: "vertices", size: 24, usage: VERTEX });
  const resolved = device.createBuffer({ label: "resolved", size: 16, usage: QUERY_RESOLVE | COPY_SRC });
  const times = device.createBuffer({ label: "times", size: 16, usage: MAP_READ | COPY_DST });
  const querySet = device.createQuerySet({ type: "timestamp", count: 2 });
  const module = device.createShaderModule({ code: CODE });
  const buffers = [{ arrayStride: 8, attributes: [{ shaderLocation: 0, offset: 0, format: "float32x2" }] }];
  const [plain, lit] = ["plain", "lit"].map((label) =>
    device.createRenderPipeline({
      label,
      layout: "auto",
      vertex: { module, buffers },
      fragment: { module, entryPoint: label, targets: [{ format }] },
    }),
  );
  const bundler = device.createRenderBundleEncoder({ colorFormats: [format] });
  const entries = [{ binding: 0, resource: shadow.createView() }];
  bundler.setPipeline(lit);
  bundler.setBindGroup(0, device.createBindGroup({ layout: lit.getBindGroupLayout(0), entries }));
  bundler.setVertexBuffer(0, vertices);
  bundler.draw(3);
  const bundle = bundler.finish();

  for (const frame of [1, 2]) {
    const start = performance.now();
    const encoder = device.createCommandEncoder();
    const begin = (texture) =>
      encoder.beginRenderPass({
        label: texture.label,
        colorAttachments: [
          { view: texture.createView({ mipLevelCount: 1 }), loadOp: "clear", storeOp: "store" },
        ],
        timestampWrites: { querySet, beginningOfPassWriteIndex: 0, endOfPassWriteIndex: 1 },
      });
    let pass = begin(shadow);
    pass.setPipeline(plain);
    pass.setVertexBuffer(0, vertices);
    for (let i = 0; i < 5; i++) pass.draw(3);
    pass.end();
    pass = begin(scene);
    pass.executeBundles([bundle, bundle]);
    pass.end();
    encoder.resolveQuerySet(querySet, 0, 2, resolved, 0);
    encoder.copyBufferToBuffer(resolved, times);
    device.queue.submit([encoder.finish()]);
    await times.mapAsync(GPUMapMode.READ);
    performance.measure(`frame ${frame}`, { start });
    performance.measure(`saw ${new BigUint64Array(times.getMappedRange()).join(" ")}`, {
      start,
      duration: 0,
    });
    times.unmap();
  }
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
  device.destroy();
}
