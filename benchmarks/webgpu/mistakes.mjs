// Scenes with one mistake each, and without it. A scene is (device, isFixed, size) => a function that submits a frame.

const FORMAT = "rgba8unorm";
const shader = (rounds) => `
  @group(0) @binding(0) var<uniform> place: vec4f;
  @vertex fn vs(@builtin(vertex_index) v: u32) -> @builtin(position) vec4f {
    return vec4f(place.xy + vec2f(f32(v & 1), f32(v >> 1)) * place.z, 0, 1);
  }
  @fragment fn fs(@builtin(position) p: vec4f) -> @location(0) vec4f {
    var c = p;
    for (var i = 0; i < ${rounds}; i++) { c = sin(c) * 1.01 + 0.1; }
    return c;
  }`;

/** What all scenes share: a backdrop that keeps the GPU busy for a while, and `count` small objects. */
function stage(device, count) {
  const { UNIFORM, COPY_DST } = GPUBufferUsage;
  const entries = [{ binding: 0, visibility: GPUShaderStage.VERTEX, buffer: {} }];
  const groupLayout = device.createBindGroupLayout({ entries });
  const layout = device.createPipelineLayout({ bindGroupLayouts: [groupLayout] });
  const compile = (rounds) => device.createShaderModule({ code: shader(rounds) });
  const build = (module) =>
    device.createRenderPipeline({
      layout,
      vertex: { module },
      fragment: { module, targets: [{ format: FORMAT }] },
    });
  const target = (size) =>
    device.createTexture({ format: FORMAT, size: [size, size], usage: GPUTextureUsage.RENDER_ATTACHMENT });
  const places = device.createBuffer({ size: 256 * (count + 1), usage: UNIFORM | COPY_DST });
  const bind = (buffer, offset = 0) =>
    device.createBindGroup({
      layout: groupLayout,
      entries: [{ binding: 0, resource: { buffer, offset, size: 64 } }],
    });
  device.queue.writeBuffer(places, 256 * count, new Float32Array([-1, -1, 4, 0]));
  const groups = Array.from({ length: count + 1 }, (_, i) => bind(places, 256 * i));
  const isSoftware = device.adapterInfo.isFallbackAdapter;
  const backdrop = { pipeline: build(compile(isSoftware ? 2 : 60)), groups: groups.splice(count) };
  const objects = { pipeline: build(compile(1)), groups };
  const view = target(isSoftware ? 64 : 1024).createView();
  const draw = (pass, { pipeline, groups }) => {
    pass.setPipeline(pipeline);
    for (const group of groups) {
      pass.setBindGroup(0, group);
      pass.draw(3);
    }
  };
  const paint = (encoder, label, view, work) => {
    const pass = encoder.beginRenderPass({
      label,
      colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }],
    });
    work(pass);
    pass.end();
  };
  const render = (work = (pass) => draw(pass, objects), more = () => {}) => {
    const encoder = device.createCommandEncoder();
    paint(encoder, "backdrop", view, (pass) => draw(pass, backdrop));
    paint(encoder, "objects", view, work);
    more(encoder);
    device.queue.submit([encoder.finish()]);
  };
  return { compile, build, target, places, bind, objects, draw, paint, render };
}

export const scenes = {
  bind_groups(device, isFixed, count) {
    const { objects, bind, places, render } = stage(device, count);
    return function rebind() {
      if (!isFixed) for (let i = 0; i < count; i++) objects.groups[i] = bind(places, 256 * i);
      render();
    };
  },
  pipelines(device, isFixed, count) {
    const { objects, compile, build, draw, render } = stage(device, 20);
    const buildAll = () => Array.from({ length: count }, (_, i) => build(compile(i + 2)));
    const kept = isFixed && buildAll();
    return function rebuild() {
      const pipelines = kept || buildAll();
      render((pass) => pipelines.map((pipeline) => draw(pass, { ...objects, pipeline })));
    };
  },
  buffers(device, isFixed, count) {
    const { objects, bind, render } = stage(device, count);
    const allocate = () => {
      const buffers = objects.groups.map(() =>
        device.createBuffer({ size: 256, usage: GPUBufferUsage.UNIFORM }),
      );
      objects.groups = buffers.map((buffer) => bind(buffer));
      return buffers;
    };
    let buffers = allocate();
    return function reallocate() {
      if (!isFixed) {
        for (const buffer of buffers) buffer.destroy();
        buffers = allocate();
      }
      render();
    };
  },
  targets(device, isFixed, size) {
    const { target, paint, render } = stage(device, 20);
    let targets = [size, size, size].map(target);
    return function retarget() {
      if (!isFixed) {
        for (const texture of targets) texture.destroy();
        targets = [size, size, size].map(target);
      }
      render(undefined, (encoder) =>
        targets.map((one) => paint(encoder, "layer", one.createView(), () => {})),
      );
    };
  },
  small_writes(device, isFixed, count) {
    const { places, render } = stage(device, count);
    const data = new Float32Array(64 * count);
    return function move() {
      if (isFixed) device.queue.writeBuffer(places, 0, data);
      else for (let i = 0; i < count; i++) device.queue.writeBuffer(places, 256 * i, data, 64 * i, 16);
      render();
    };
  },
  large_buffer(device, isFixed, megabytes) {
    const { render } = stage(device, 20);
    const data = new Uint8Array(megabytes << 20).fill(1);
    const mesh = device.createBuffer({
      size: data.length,
      usage: GPUBufferUsage.VERTEX | GPUBufferUsage.COPY_DST,
    });
    return function upload() {
      device.queue.writeBuffer(mesh, 0, data, 0, isFixed ? 4096 : data.length);
      render();
    };
  },
  large_texture(device, isFixed, size) {
    const { render } = stage(device, 20);
    const data = new Uint8Array(4 * size * size).fill(1);
    const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.COPY_DST;
    const texture = device.createTexture({ format: FORMAT, size: [size, size], usage });
    return function upload() {
      device.queue.writeTexture(
        { texture },
        data,
        { bytesPerRow: 4 * size },
        isFixed ? [32, 32] : [size, size],
      );
      render();
    };
  },
  image(device, isFixed, size) {
    const { render } = stage(device, 20);
    const source = new ImageData(new Uint8ClampedArray(4 * size * size).fill(200), size, size);
    const usage =
      GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.COPY_DST | GPUTextureUsage.RENDER_ATTACHMENT;
    const texture = device.createTexture({ format: FORMAT, size: [size, size], usage });
    return function upload() {
      if (!isFixed) device.queue.copyExternalImageToTexture({ source }, { texture }, [size, size]);
      render();
    };
  },
  draws(device, isFixed, count) {
    const { objects, draw, render } = stage(device, count);
    const encoder = device.createRenderBundleEncoder({ colorFormats: [FORMAT] });
    draw(encoder, objects);
    const bundles = [encoder.finish()];
    return () => render(isFixed ? (pass) => pass.executeBundles(bundles) : undefined);
  },
  /** Under `pollEvery100ms`. The fix reads each result many frames later. */
  late_read(device, isFixed, depth) {
    const { render } = stage(device, 20);
    const { COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
    const result = device.createBuffer({ size: 256, usage: COPY_SRC });
    const ring = Array.from({ length: isFixed ? depth : 1 }, () => ({
      buffer: device.createBuffer({ size: 256, usage: MAP_READ | COPY_DST }),
    }));
    return async function read() {
      const slot = ring.shift();
      await slot.done;
      render(undefined, (encoder) => encoder.copyBufferToBuffer(result, 0, slot.buffer, 0, 256));
      slot.done = slot.buffer.mapAsync(GPUMapMode.READ).then(() => slot.buffer.unmap());
      ring.push(slot);
      await (isFixed ? device.queue.onSubmittedWorkDone() : slot.done);
    };
  },
};

/** Makes mapAsync settle as in a browser that polls its GPU. Call it before the recorder loads. */
export function pollEvery100ms({ prototype }) {
  const { mapAsync } = prototype;
  prototype.mapAsync = async function (...args) {
    await mapAsync.apply(this, args);
    await new Promise((go) => setTimeout(go, 100 - (performance.now() % 100)));
  };
}

const loops = {
  /** Each step is marked, and awaits its work. */
  awaited(device, frame) {
    const step = () => frame() ?? device.queue.onSubmittedWorkDone();
    return () => globalThis.tpextRecorder?.phase("step", step) ?? step();
  },
  /** As most pages: animation frames that draw to a canvas, with no mark and no wait. */
  animated(device, frame) {
    const context = document.body.appendChild(document.createElement("canvas")).getContext("webgpu");
    context.configure({ device, format: FORMAT });
    return async () => {
      await new Promise((go) => requestAnimationFrame(go));
      frame();
      const encoder = device.createCommandEncoder();
      const view = context.getCurrentTexture().createView();
      encoder
        .beginRenderPass({ label: "canvas", colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] })
        .end();
      device.queue.submit([encoder.finish()]);
    };
  },
};

/** The lengths in milliseconds of 40 frames, or of 16 or more slow ones. */
export async function measure(gpu, { loop, scene, size, version }) {
  const device = await (await gpu.requestAdapter()).requestDevice();
  device.pushErrorScope("validation");
  const step = loops[loop](device, scenes[scene](device, version === "after", Number(size)));
  const lengths = [];
  for (let total = 0; lengths.length < (total < 1000 ? 40 : 16); total += lengths.at(-1)) {
    const start = performance.now();
    await step();
    lengths.push(performance.now() - start);
  }
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
  await device.queue.onSubmittedWorkDone();
  return lengths;
}
