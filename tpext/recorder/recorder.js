// Records what a page or a worker asks of WebGPU, and when the GPU did it, as JSON lines.
// schemas/formats/recording.json describes the lines, docs/recorder.md the use.
//
// The file imports and exports nothing, so it loads alike through `import`, a script tag,
// `importScripts` and injection. It must run before the first WebGPU call.

/**
 * @typedef {object} TpextRecorder
 * @property {<T>(name: string, work: () => T) => T} phase Runs `work` as a named phase.
 * @property {() => Promise<Blob>} finish Ends the recording and gives its lines.
 * @property {(name?: string, ...others: Blob[]) => Promise<void>} save Finishes and downloads.
 */

(() => {
  /** @type {any} */
  const scope = globalThis;
  if (scope.tpextRecorder) return;

  // ---- The log ----

  const FLUSH_MS = 100;
  const context = Math.random().toString(36).slice(2, 10);
  /** @type {object[]} */
  let queued = [];
  /** Text that no driver has taken. @type {string[]} */
  const kept = [];
  let flushedAt = 0;
  let started = false;
  /** Set first at the end: no more calls are taken, while the last GPU times come in. */
  let finishing = false;
  let stopped = false;

  // Browsers give at best 5 us steps; rounding removes the float noise behind them.
  /** @param {number} ms */
  const rounded = (ms) => Math.round(ms * 1000) / 1000;
  const readClock = performance.now.bind(performance);
  const now = () => rounded(readClock());

  /** @param {string} event @param {number} time @param {object} [fields] */
  function emit(event, time, fields) {
    if (stopped) return;
    if (!started) start();
    if (queued.push({ event, context, time, ...fields }) === 1) setTimeout(flush, FLUSH_MS);
    // A long task lets no timer fire, and may be the one that crashes.
    if (time - flushedAt > FLUSH_MS) flush();
  }

  function flush() {
    flushedAt = readClock();
    if (queued.length) kept.push(`${queued.map((line) => JSON.stringify(line)).join("\n")}\n`);
    queued = [];
    if (scope.__tpextSink) for (const text of kept.splice(0)) scope.__tpextSink(text);
  }

  const measure = performance.measure.bind(performance);

  function start() {
    started = true;
    const time = now();
    emit("start", time, {
      format: "tpext-recording",
      version: 1,
      kind: scope.document ? "window" : "worker",
      url: scope.location?.href.split(/[?#]/)[0].slice(0, 500),
      time_origin_ms: rounded(performance.timeOrigin),
      cross_origin_isolated: scope.crossOriginIsolated,
      user_agent: navigator.userAgent,
    });
    if (scope.tpextRecorderOptions?.clockMark) {
      // A Chromium trace holds a measure's start on both clocks, which ties them together.
      const name = `tpext-clock ${context}`;
      measure(name, { start: time, duration: 0 });
      performance.clearMeasures(name);
    }
  }

  /** @type {Set<string>} */
  const noted = new Set();

  /** Says once what this recording lacks. @param {string} code @param {string} message */
  function note(code, message) {
    if (noted.has(code)) return;
    noted.add(code);
    emit("note", now(), { code, message });
  }

  // ---- Wrapping ----

  /** Set while the recorder makes WebGPU calls of its own, which are not recorded. */
  let ownCall = false;

  /** @template T @param {() => T} calls @returns {T} */
  function unrecorded(calls) {
    const outer = ownCall;
    ownCall = true;
    try {
      return calls();
    } finally {
      ownCall = outer;
    }
  }

  /**
   * Replaces a method, where the browser has it, by `around`.
   * @param {string} type
   * @param {string} method
   * @param {(self: any, args: any[], original: Function) => any} around
   */
  function wrap(type, method, around) {
    const prototype = scope[type]?.prototype;
    const original = prototype?.[method];
    if (!original) return;
    prototype[method] = function (/** @type {any[]} */ ...args) {
      return ownCall || finishing ? original.apply(this, args) : around(this, args, original);
    };
  }

  /**
   * Calls `observer` after each call that did not throw. A fault of the recorder's becomes a note,
   * and never reaches the page.
   * @param {string} type
   * @param {string} method
   * @param {(self: any, args: any[], result: any, time: number) => void} observer
   */
  function observe(type, method, observer) {
    wrap(type, method, (self, args, original) => {
      const time = now();
      const result = original.apply(self, args);
      try {
        observer(self, args, result, time);
      } catch (error) {
        note("recorder_error", `${type}.${method} was not recorded: ${error}`);
      }
      return result;
    });
  }

  /** A descriptor with some members replaced; the page's own object stays as it is.
   * @param {object | undefined} descriptor @param {object} members */
  const amended = (descriptor, members) =>
    Object.create(descriptor ?? null, Object.getOwnPropertyDescriptors(members));

  /** @param {{label: string}} object */
  const labelOf = (object) => object.label || undefined;

  /** Ids count from 1 within each kind. */
  const lastId = { device: 0, resource: 0, pipeline: 0, work: 0, submit: 0 };

  // ---- Devices ----

  /**
   * @typedef {object} Device
   * @property {number} id
   * @property {GPUDevice} gpu
   * @property {boolean} timed whether it has timestamp queries
   * @property {GPUQuerySet} [querySet]
   * @property {number} nextQuery
   * @property {Readout[]} spareReadouts
   */

  const TIMESTAMPS = "timestamp-query";
  /** By GPUDevice and by GPUQueue. @type {WeakMap<object, Device>} */
  const devices = new WeakMap();
  const wantsTimestamps = () => scope.tpextRecorderOptions?.timestamps !== false;

  /** @param {GPUDevice} gpu @returns {Device} */
  function deviceOf(gpu) {
    return devices.get(gpu) ?? addDevice(gpu);
  }

  /** @param {GPUDevice} gpu @returns {Device} */
  function addDevice(gpu) {
    const id = ++lastId.device;
    const timed = wantsTimestamps() && gpu.features.has(TIMESTAMPS);
    const device = { id, gpu, timed, nextQuery: 0, spareReadouts: [] };
    devices.set(gpu, device).set(gpu.queue, device);
    const { vendor, architecture, description, isFallbackAdapter } = gpu.adapterInfo ?? {};
    emit("device", now(), {
      id,
      label: labelOf(gpu),
      adapter: [vendor, architecture, description].filter(Boolean).join(" "),
      software: isFallbackAdapter,
      timestamps: timed,
    });
    if (!timed) {
      const why = wantsTimestamps() ? `the device lacks ${TIMESTAMPS}` : "timestamps are turned off";
      note("no_timestamps", `no GPU times: ${why}`);
    }
    watchDevice(gpu, id);
    return device;
  }

  /** @param {GPUDevice} gpu @param {number} id */
  function watchDevice(gpu, id) {
    gpu.addEventListener("uncapturederror", (event) => {
      note("webgpu_error", `the page's first WebGPU error: ${event.error.message}`);
    });
    gpu.lost.then(({ reason, message }) => {
      if (reason !== "destroyed") note("device_lost", `the GPU device was lost: ${message}`);
      releaseAll(id);
    });
  }

  observe("GPU", "requestAdapter", (_gpu, _args, promise) => {
    promise.then(
      (/** @type {GPUAdapter?} */ adapter) => adapter || note("no_adapter", "the page got no GPU adapter"),
      () => {},
    );
  });

  wrap("GPUAdapter", "requestDevice", async (adapter, [descriptor], original) => {
    const asked = [...(descriptor?.requiredFeatures ?? [])];
    const add = wantsTimestamps() && adapter.features.has(TIMESTAMPS) && !asked.includes(TIMESTAMPS);
    const requiredFeatures = add ? [...asked, TIMESTAMPS] : asked;
    const gpu = await original.call(adapter, amended(descriptor, { requiredFeatures }));
    addDevice(gpu);
    if (add) {
      // A page that saw the feature might take another path than it does unrecorded.
      const value = new Set([...gpu.features].filter((feature) => feature !== TIMESTAMPS));
      Object.defineProperty(gpu, "features", { value, configurable: true });
    }
    return gpu;
  });

  observe("GPUDevice", "destroy", (gpu) => releaseAll(deviceOf(gpu).id));

  // ---- Buffers and textures ----

  /** By buffer and by texture. @type {WeakMap<object, number>} */
  const resourceIds = new WeakMap();
  /** @type {WeakMap<object, GPUTexture>} */
  const viewedTextures = new WeakMap();
  /** @type {Map<number, {size: number, usage: number, device: number}>} */
  const live = new Map();
  const collector = new FinalizationRegistry((/** @type {number} */ id) => {
    if (live.delete(id)) emit("collected", now(), { id });
  });

  /** The id of a buffer, a texture or a view's texture. A canvas's texture has one, and no `create`.
   * @param {object} object */
  function resourceId(object) {
    const resource = viewedTextures.get(object) ?? object;
    let id = resourceIds.get(resource);
    if (id === undefined) {
      id = ++lastId.resource;
      resourceIds.set(resource, id);
    }
    return id;
  }

  /**
   * @param {GPUDevice} gpu @param {GPUBuffer | GPUTexture} resource @param {number} size
   * @param {number} time @param {object} details
   */
  function created(gpu, resource, size, time, details) {
    const id = resourceId(resource);
    const facts = { size, usage: resource.usage, device: deviceOf(gpu).id };
    live.set(id, facts);
    collector.register(resource, id);
    emit("create", time, { id, ...facts, label: labelOf(resource), ...details });
  }

  /** @param {number} id @param {number} time @param {string} [cause] */
  function release(id, time, cause) {
    const facts = live.get(id);
    if (!facts) return;
    live.delete(id);
    emit("destroy", time, { id, size: facts.size, usage: facts.usage, cause });
  }

  /** @param {number} device */
  function releaseAll(device) {
    const time = now();
    for (const [id, facts] of live) {
      if (facts.device === device) release(id, time, "device");
    }
  }

  /** The width, height and bytes of one block of texels. @param {string} format */
  function texelBlock(format) {
    const astc = /^astc-(\d+)x(\d+)/.exec(format);
    if (astc) return [Number(astc[1]), Number(astc[2]), 16];
    if (/^(bc[14]-|etc2-rgb8|eac-r11)/.test(format)) return [4, 4, 8];
    if (/^(bc|etc2|eac)/.test(format)) return [4, 4, 16];
    const plain = /^(r|rg|rgba|bgra)(8|16|32)/.exec(format);
    if (plain) return [1, 1, (plain[1].length * Number(plain[2])) / 8];
    /** @type {Record<string, number>} */
    const others = { stencil8: 1, depth16unorm: 2, "depth32float-stencil8": 5 };
    return [1, 1, others[format] ?? 4];
  }

  /** The texels' bytes. Drivers add padding that the API does not show. @param {GPUTexture} texture */
  function textureBytes(texture) {
    const [blockWidth, blockHeight, blockBytes] = texelBlock(texture.format);
    let blocks = 0;
    for (let level = 0; level < Math.min(texture.mipLevelCount, 32); level++) {
      const shrunk = (/** @type {number} */ extent) => Math.max(1, extent >>> level);
      const layers = texture.depthOrArrayLayers;
      blocks +=
        Math.ceil(shrunk(texture.width) / blockWidth) *
        Math.ceil(shrunk(texture.height) / blockHeight) *
        (texture.dimension === "3d" ? shrunk(layers) : layers);
    }
    return blocks * blockBytes * texture.sampleCount;
  }

  observe("GPUDevice", "createBuffer", (gpu, [descriptor], buffer, time) => {
    created(gpu, buffer, buffer.size, time, { mapped: descriptor.mappedAtCreation ? true : undefined });
  });

  observe("GPUDevice", "createTexture", (gpu, _args, texture, time) => {
    const extent = [texture.width, texture.height, texture.depthOrArrayLayers];
    created(gpu, texture, textureBytes(texture), time, { kind: "texture", format: texture.format, extent });
  });

  observe("GPUTexture", "createView", (texture, _args, view) => viewedTextures.set(view, texture));

  for (const type of ["GPUBuffer", "GPUTexture"]) {
    observe(type, "destroy", (resource, _args, _result, time) => release(resourceId(resource), time));
  }

  // ---- Pipelines and bindings: which resources may a pass write? ----

  /** @type {WeakMap<GPUShaderModule, string>} */
  const shaderCode = new WeakMap();
  /** The bindings that can be written, by layout. @type {WeakMap<object, Set<number>>} */
  const writableBindings = new WeakMap();
  /** @type {WeakMap<GPUPipelineLayout, GPUBindGroupLayout[]>} */
  const groupLayouts = new WeakMap();
  /** @type {WeakMap<object, {id: number, writable: (Set<number> | undefined)[]}>} */
  const pipelines = new WeakMap();
  /**
   * `held` keeps the resources from being reported as collected while the group keeps their memory.
   * @type {WeakMap<GPUBindGroup, {reads: number[], writes: number[], held: object[]}>}
   */
  const bindGroups = new WeakMap();

  /**
   * The writable bindings of each group under `layout: "auto"`, read from the WGSL.
   * @param {string} code
   * @returns {Set<number>[]} empty, for unknown, if such a binding is numbered by an expression
   */
  function declaredWritable(code) {
    const groups = Array.from({ length: 8 }, () => new Set());
    for (const statement of code.replace(/\/\/.*|\/\*[\s\S]*?\*\//g, "").split(/[;{}]/)) {
      if (!/\bvar\s*<\s*storage\s*,\s*read_write|\btexture_storage_\w+\s*<[^>]*write/.test(statement))
        continue;
      const group = /@group\s*\(\s*(\d+)[iu]?\s*\)/.exec(statement);
      const binding = /@binding\s*\(\s*(\d+)[iu]?\s*\)/.exec(statement);
      if (!group || !binding) return [];
      groups[Number(group[1])]?.add(Number(binding[1]));
    }
    return groups;
  }

  /** @param {any} descriptor @param {string} kind @param {number} time */
  function pipelineRecorder(descriptor, kind, time) {
    const modules = [descriptor.compute, descriptor.vertex, descriptor.fragment].flatMap(
      (s) => s?.module ?? [],
    );
    const writable =
      groupLayouts.get(descriptor.layout)?.map((layout) => writableBindings.get(layout)) ??
      declaredWritable(modules.map((module) => shaderCode.get(module)).join(";"));
    return (/** @type {GPUComputePipeline} */ pipeline) => {
      const id = ++lastId.pipeline;
      pipelines.set(pipeline, { id, writable });
      emit("pipeline", time, { end: now(), id, kind, label: labelOf(pipeline) ?? labelOf(modules[0]) });
    };
  }

  observe("GPUDevice", "createShaderModule", (_gpu, [{ code }], module) => shaderCode.set(module, `${code}`));

  observe("GPUDevice", "createBindGroupLayout", (_gpu, [{ entries }], layout) => {
    const writable = [...entries].filter(
      ({ buffer, storageTexture }) =>
        buffer?.type === "storage" || (storageTexture && storageTexture.access !== "read-only"),
    );
    writableBindings.set(layout, new Set(writable.map((entry) => entry.binding)));
  });

  observe("GPUDevice", "createPipelineLayout", (_gpu, [{ bindGroupLayouts }], layout) => {
    groupLayouts.set(layout, [...bindGroupLayouts]);
  });

  for (const name of ["Compute", "Render"]) {
    const kind = name.toLowerCase();
    observe("GPUDevice", `create${name}Pipeline`, (_gpu, [descriptor], pipeline, time) => {
      pipelineRecorder(descriptor, kind, time)(pipeline);
    });
    observe("GPUDevice", `create${name}PipelineAsync`, (_gpu, [descriptor], promise, time) => {
      promise.then(pipelineRecorder(descriptor, kind, time), () => {});
    });
    observe(`GPU${name}Pipeline`, "getBindGroupLayout", (pipeline, [index], layout) => {
      const writable = pipelines.get(pipeline)?.writable[index];
      if (writable) writableBindings.set(layout, writable);
    });
  }

  /** Where the layout is unknown, whatever was made for storage counts as written. @param {any} object */
  function isStorage(object) {
    const resource = viewedTextures.get(object) ?? object;
    const flag = resource instanceof GPUBuffer ? GPUBufferUsage.STORAGE : GPUTextureUsage.STORAGE_BINDING;
    return (resource.usage & flag) !== 0;
  }

  observe("GPUDevice", "createBindGroup", (_gpu, [{ layout, entries }], group, time) => {
    const writable = writableBindings.get(layout);
    /** @type {{reads: number[], writes: number[], held: object[]}} */
    const uses = { reads: [], writes: [], held: [] };
    for (const { binding, resource } of entries) {
      if (resource instanceof GPUSampler) continue;
      const object = resource.buffer ?? resource;
      const written = writable ? writable.has(binding) : isStorage(object);
      (written ? uses.writes : uses.reads).push(resourceId(object));
      uses.held.push(object);
    }
    bindGroups.set(group, uses);
    emit("bind", time, { ids: uses.held.map(resourceId) });
  });

  // ---- GPU times ----
  //
  // Each command buffer ends by copying its timestamps to a buffer of the recorder's, so no submit
  // is added and one query set serves a whole device. A pass has room for one pair of queries:
  // where the page has taken it, the page's queries are read a second time.

  /**
   * @typedef {{work: number, set: GPUQuerySet, begin: number, end: number, borrowed?: true}} Timing
   * @typedef {{resolved: GPUBuffer, mapped: GPUBuffer, previous: BigUint64Array}} Readout
   * @typedef {{readout: Readout, first: number, count: number, timings: Timing[]}} Reading
   * @typedef {{device: Device, work: number[], unresolved: Timing[], readings: Reading[]}} Commands
   */

  const QUERIES = 4096; // the most that a query set may hold
  /** By command encoder, then by command buffer. @type {WeakMap<object, Commands>} */
  const commandsOf = new WeakMap();
  /** @type {Set<Promise<void>>} */
  const pendingReads = new Set();

  /** @param {Device} device @param {number} count @returns {Readout} */
  function takeReadout({ gpu, spareReadouts }, count) {
    const spare = spareReadouts.findIndex((readout) => readout.previous.length >= count);
    if (spare >= 0) return spareReadouts.splice(spare, 1)[0];
    const previous = new BigUint64Array(2 ** Math.ceil(Math.log2(Math.max(count, 64))));
    const make = (/** @type {number} */ usage) =>
      gpu.createBuffer({ label: "tpext timestamps", size: previous.byteLength, usage });
    const { QUERY_RESOLVE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
    return { resolved: make(QUERY_RESOLVE | COPY_SRC), mapped: make(MAP_READ | COPY_DST), previous };
  }

  /** @param {GPUCommandEncoder} encoder @param {Commands} commands */
  function resolveTimings(encoder, commands) {
    const unresolved = commands.unresolved.splice(0);
    for (const set of new Set(unresolved.map((timing) => timing.set))) {
      const timings = unresolved.filter((timing) => timing.set === set);
      const queries = timings.flatMap(({ begin, end }) => [begin, end]);
      const first = Math.min(...queries);
      const count = Math.max(...queries) - first + 1;
      unrecorded(() => {
        const readout = takeReadout(commands.device, count);
        encoder.resolveQuerySet(set, first, count, readout.resolved, 0);
        encoder.copyBufferToBuffer(readout.resolved, 0, readout.mapped, 0, count * 8);
        commands.readings.push({ readout, first, count, timings });
      });
    }
  }

  /** Takes the next two queries of the device's own set.
   * @param {GPUCommandEncoder} encoder @param {Commands} commands @param {number} work */
  function ownTiming(encoder, commands, work) {
    const { device } = commands;
    device.querySet ??= device.gpu.createQuerySet({ label: "tpext", type: "timestamp", count: QUERIES });
    const begin = device.nextQuery;
    device.nextQuery = (begin + 2) % QUERIES;
    const previous = commands.unresolved.findLast((timing) => !timing.borrowed);
    if (previous && begin <= previous.begin) resolveTimings(encoder, commands); // the ring has wrapped
    const timing = { work, set: device.querySet, begin, end: begin + 1 };
    commands.unresolved.push(timing);
    return timing;
  }

  /** Reads the page's queries too, saving earlier values that this pass will overwrite.
   * @param {GPUCommandEncoder} encoder @param {Commands} commands @param {number} work
   * @param {GPUComputePassTimestampWrites} writes @returns {boolean} whether the pass is timed */
  function borrowTiming(encoder, commands, work, writes) {
    const { querySet: set, beginningOfPassWriteIndex: begin, endOfPassWriteIndex: end } = writes;
    const overwritten = (/** @type {Timing} */ timing) =>
      timing.set === set && [timing.begin, timing.end].some((query) => query === begin || query === end);
    if (commands.unresolved.some(overwritten)) resolveTimings(encoder, commands);
    if (begin === undefined || end === undefined || !(Math.max(begin, end) < set?.count)) return false;
    commands.unresolved.push({ work, set, begin, end, borrowed: true });
    return true;
  }

  /** The greatest common divisor of all timestamps so far, and their number. */
  const steps = { divisor: 0n, count: 0 };

  /** @param {bigint} timestamp */
  function watchSteps(timestamp) {
    for (let rest = timestamp; rest; ) [steps.divisor, rest] = [rest, steps.divisor % rest];
    if (++steps.count === 8 && steps.divisor > 10_000n && steps.divisor <= 1_000_000n) {
      note("quantised_timestamps", "the browser rounds GPU times; see --enable-webgpu-developer-features");
    }
  }

  /** @param {Device} device @param {Reading} reading @param {number} submit */
  async function readTimings(device, { readout, first, count, timings }, submit) {
    const { mapped, previous } = readout;
    await unrecorded(() => mapped.mapAsync(GPUMapMode.READ, 0, count * 8));
    const time = now();
    const values = new BigUint64Array(mapped.getMappedRange(0, count * 8));
    for (const { work, begin, end, borrowed } of timings) {
      const [from, to] = [values[begin - first], values[end - first]];
      // A submit that failed validation leaves the buffer as it was.
      if (from === previous[begin - first] && to === previous[end - first]) continue;
      emit("gpu_time", time, { pass: work, submit, begin_ns: `${from}`, end_ns: `${to}`, borrowed });
      if (steps.count < 8) [from, to].forEach(watchSteps);
    }
    previous.set(values);
    mapped.unmap();
    device.spareReadouts.push(readout);
  }

  observe("GPUDevice", "createCommandEncoder", (gpu, _args, encoder) => {
    commandsOf.set(encoder, { device: deviceOf(gpu), work: [], unresolved: [], readings: [] });
  });

  wrap("GPUCommandEncoder", "finish", (encoder, args, original) => {
    const commands = commandsOf.get(encoder);
    if (commands) resolveTimings(encoder, commands);
    const buffer = original.apply(encoder, args);
    if (commands) commandsOf.set(buffer, commands);
    return buffer;
  });

  // ---- Passes ----

  /**
   * @typedef {{time: number, pipeline?: number, calls: number}} Draws
   * @typedef {object} Pass a pass or a render bundle
   * @property {{time: number, id: number}} [line] what is known of a pass at its beginning
   * @property {number} [pipeline]
   * @property {number} calls
   * @property {Draws[]} draws runs of draws under one pipeline; a frame may have thousands of draws
   * @property {Set<number>} reads
   * @property {Set<number>} writes
   */

  /** @type {WeakMap<object, Pass>} */
  const passes = new WeakMap();
  /** @returns {Pass} */
  const newPass = () => ({ calls: 0, draws: [], reads: new Set(), writes: new Set() });

  /** Like `observe`, for the calls of a pass, which are too many to read the clock in each.
   * @param {string[]} types @param {string} method @param {(pass: Pass, args: any[]) => void} observer */
  function observePass(types, method, observer) {
    for (const type of types) {
      wrap(type, method, (encoder, args, original) => {
        original.apply(encoder, args);
        const pass = passes.get(encoder);
        if (pass) observer(pass, args);
      });
    }
  }

  /** @param {Pass} pass @param {any} descriptor */
  function addAttachments(pass, { colorAttachments = [], depthStencilAttachment: depth } = {}) {
    for (const color of colorAttachments) {
      for (const view of [color?.view, color?.resolveTarget]) if (view) pass.writes.add(resourceId(view));
    }
    if (depth)
      (depth.depthLoadOp || depth.stencilLoadOp ? pass.writes : pass.reads).add(resourceId(depth.view));
  }

  for (const name of ["Compute", "Render"]) {
    wrap("GPUCommandEncoder", `begin${name}Pass`, (encoder, args, original) => {
      const commands = commandsOf.get(encoder);
      if (!commands) return original.apply(encoder, args);
      const time = now();
      const id = ++lastId.work;
      let [descriptor] = args;
      let skipped;
      if (!commands.device.timed) {
        skipped = "no_timestamps";
      } else if (descriptor?.timestampWrites) {
        if (!borrowTiming(encoder, commands, id, descriptor.timestampWrites))
          skipped = "page_has_timestamp_writes";
      } else {
        const { set, begin, end } = ownTiming(encoder, commands, id);
        const timestampWrites = { querySet: set, beginningOfPassWriteIndex: begin, endOfPassWriteIndex: end };
        descriptor = amended(descriptor, { timestampWrites });
      }
      const passEncoder = original.call(encoder, descriptor);
      const line = { time, id, kind: name.toLowerCase(), label: labelOf(passEncoder), skipped };
      const pass = { ...newPass(), line };
      addAttachments(pass, descriptor ?? undefined);
      passes.set(passEncoder, pass);
      commands.work.push(id);
      return passEncoder;
    });
  }

  const COMPUTING = ["GPUComputePassEncoder"];
  const DRAWING = ["GPURenderPassEncoder", "GPURenderBundleEncoder"];

  /** @param {Pass} pass @param {{reads: Iterable<number>, writes: Iterable<number>}} [uses] */
  function addUses(pass, uses) {
    for (const id of uses?.reads ?? []) pass.reads.add(id);
    for (const id of uses?.writes ?? []) pass.writes.add(id);
  }

  /** @param {Pass} pass @param {number | undefined} pipeline @param {number} calls */
  function addDraws(pass, pipeline, calls) {
    pass.calls += calls;
    const run = pass.draws.at(-1);
    if (run && run.pipeline === pipeline) run.calls += calls;
    else pass.draws.push({ time: now(), pipeline, calls });
  }

  /** @param {Pass} pass @param {number[]} [workgroups] */
  function addDispatch(pass, workgroups) {
    pass.calls++;
    emit("dispatch", now(), { pass: pass.line?.id, pipeline: pass.pipeline, workgroups });
  }

  observePass([...COMPUTING, ...DRAWING], "setPipeline", (pass, [pipeline]) => {
    pass.pipeline = pipelines.get(pipeline)?.id;
  });
  observePass([...COMPUTING, ...DRAWING], "setBindGroup", (pass, args) =>
    addUses(pass, bindGroups.get(args[1])),
  );
  observePass(DRAWING, "setVertexBuffer", (pass, args) => args[1] && pass.reads.add(resourceId(args[1])));
  observePass(DRAWING, "setIndexBuffer", (pass, args) => pass.reads.add(resourceId(args[0])));
  observePass(COMPUTING, "dispatchWorkgroups", (pass, [x, y = 1, z = 1]) => {
    addDispatch(pass, [x, y, z].map(Number));
  });
  observePass(COMPUTING, "dispatchWorkgroupsIndirect", (pass, [buffer]) => {
    pass.reads.add(resourceId(buffer));
    addDispatch(pass);
  });
  for (const method of ["draw", "drawIndexed"]) {
    observePass(DRAWING, method, (pass) => addDraws(pass, pass.pipeline, 1));
    observePass(DRAWING, `${method}Indirect`, (pass, [buffer]) => {
      pass.reads.add(resourceId(buffer));
      addDraws(pass, pass.pipeline, 1);
    });
  }

  observe("GPUDevice", "createRenderBundleEncoder", (_gpu, _args, encoder) => passes.set(encoder, newPass()));
  observe("GPURenderBundleEncoder", "finish", (encoder, _args, bundle) => {
    passes.set(bundle, passes.get(encoder) ?? newPass());
  });
  observePass(DRAWING, "executeBundles", (pass, [bundles]) => {
    for (const bundle of bundles) {
      const contents = passes.get(bundle);
      addUses(pass, contents);
      for (const { pipeline, calls } of contents?.draws ?? []) addDraws(pass, pipeline, calls);
    }
  });

  observePass([...COMPUTING, ...DRAWING], "end", ({ line, calls, draws, reads, writes }) => {
    if (!line) return;
    for (const run of draws) emit("draw", run.time, { pass: line.id, ...run });
    const onlyRead = [...reads].filter((id) => !writes.has(id));
    emit("pass", line.time, { ...line, end: now(), calls, reads: onlyRead, writes: [...writes] });
  });

  // ---- Copies and writes ----

  /** The bytes of a region of a texture. @param {GPUTexture} texture @param {any} extent */
  function regionBytes(texture, extent) {
    const [width, height = 1, layers = 1] =
      Symbol.iterator in extent ? extent : [extent.width, extent.height, extent.depthOrArrayLayers];
    const [blockWidth, blockHeight, blockBytes] = texelBlock(texture.format);
    return Math.ceil(width / blockWidth) * Math.ceil(height / blockHeight) * layers * blockBytes;
  }

  /** Each encoder call that moves bytes, as [source, destination, bytes].
   * @type {Record<string, (...args: any[]) => [object | undefined, object, number]>} */
  const COPIES = {
    copyBufferToBuffer: (from, ...rest) =>
      rest[0] instanceof GPUBuffer
        ? [from, rest[0], rest[1] ?? from.size]
        : [from, rest[1], rest[3] ?? from.size - rest[0]],
    copyBufferToTexture: (from, to, extent) => [from.buffer, to.texture, regionBytes(to.texture, extent)],
    copyTextureToBuffer: (from, to, extent) => [from.texture, to.buffer, regionBytes(from.texture, extent)],
    copyTextureToTexture: (from, to, extent) => [from.texture, to.texture, regionBytes(to.texture, extent)],
    clearBuffer: (buffer, offset = 0, size = buffer.size - offset) => [undefined, buffer, size],
  };

  /** Only passes take timestamps, so a copy is timed by an empty pass on each side.
   * @param {GPUCommandEncoder} encoder @param {GPUComputePassTimestampWrites} timestampWrites */
  function stamp(encoder, timestampWrites) {
    unrecorded(() => encoder.beginComputePass({ label: "tpext", timestampWrites }).end());
  }

  for (const [call, describe] of Object.entries(COPIES)) {
    wrap("GPUCommandEncoder", call, (encoder, args, original) => {
      const commands = commandsOf.get(encoder);
      if (!commands) return original.apply(encoder, args);
      const time = now();
      const id = ++lastId.work;
      const timing = commands.device.timed ? ownTiming(encoder, commands, id) : undefined;
      if (timing) stamp(encoder, { querySet: timing.set, endOfPassWriteIndex: timing.begin });
      try {
        original.apply(encoder, args);
      } finally {
        if (timing) stamp(encoder, { querySet: timing.set, beginningOfPassWriteIndex: timing.end });
      }
      const [from, to, size] = describe(...args);
      commands.work.push(id);
      const ends = { src: from && resourceId(from), dst: resourceId(to) };
      emit("copy", time, { end: now(), id, call, ...ends, size: Number(size) });
    });
  }

  /** Each queue call that uploads, as [destination, bytes].
   * @type {Record<string, (...args: any[]) => [object, number]>} */
  const WRITES = {
    writeBuffer: (buffer, _at, data, offset = 0, count = undefined) => {
      const unit = data.BYTES_PER_ELEMENT ?? 1;
      return [buffer, count === undefined ? data.byteLength - offset * unit : count * unit];
    },
    writeTexture: ({ texture }, _data, _layout, extent) => [texture, regionBytes(texture, extent)],
    copyExternalImageToTexture: (_image, { texture }, extent) => [texture, regionBytes(texture, extent)],
  };

  for (const [call, describe] of Object.entries(WRITES)) {
    observe("GPUQueue", call, (_queue, args, _result, time) => {
      const [target, size] = describe(...args);
      emit("write", time, { end: now(), id: resourceId(target), call, size });
    });
  }

  // ---- Submits and waits ----

  wrap("GPUQueue", "submit", (queue, [buffers], original) => {
    const list = [...buffers]; // an iterator can be read only once
    const time = now();
    original.call(queue, list);
    const end = now();
    const id = ++lastId.submit;
    const submitted = list.flatMap((buffer) => commandsOf.get(buffer) ?? []);
    for (const buffer of list) commandsOf.delete(buffer);
    emit("submit", time, {
      end,
      id,
      device: devices.get(queue)?.id,
      passes: submitted.flatMap((c) => c.work),
    });
    for (const { device, readings } of submitted) {
      for (const reading of readings) {
        const read = readTimings(device, reading, id)
          .catch(() => note("lost_timestamps", "some GPU times were not read: the device went away first"))
          .finally(() => pendingReads.delete(read));
        pendingReads.add(read);
      }
    }
    copyOnnxruntimeRecords();
  });

  /** @param {string} event @param {Promise<void>} promise @param {number} time @param {object} fields */
  function recordWait(event, promise, time, fields) {
    const after_submit = lastId.submit;
    const settled = (/** @type {true | undefined} */ failed) => () =>
      emit(event, time, { end: now(), after_submit, ...fields, failed });
    promise.then(settled(undefined), settled(true));
  }

  observe("GPUBuffer", "mapAsync", (buffer, [mode], promise, time) => {
    recordWait("map", promise, time, {
      id: resourceId(buffer),
      mode: mode & GPUMapMode.WRITE ? "write" : "read",
    });
  });

  observe("GPUQueue", "onSubmittedWorkDone", (queue, _args, promise, time) => {
    recordWait("work_done", promise, time, { device: devices.get(queue)?.id });
  });

  /** @type {Function | undefined} */
  let ondataCopier;

  /** Gives `tpext record` the kernel records that a global `ort` hands to the page's callback. */
  function copyOnnxruntimeRecords() {
    const profiling = scope.__tpextSink && scope.ort?.env?.webgpu?.profiling;
    const ondata = profiling?.ondata;
    if (!ondata || ondata === ondataCopier) return;
    ondataCopier = (/** @type {object} */ record) => {
      emit("onnxruntime", now(), { record: structuredClone(record) });
      ondata.call(profiling, record);
    };
    profiling.ondata = ondataCopier;
  }

  // ---- Phases, and the end ----

  observe("Performance", "measure", (_performance, _args, { name, startTime, duration }) => {
    emit("measure", rounded(startTime), { end: rounded(startTime + duration), name });
  });

  /** @type {TpextRecorder["phase"]} */
  function phase(name, work) {
    const mark = (/** @type {string} */ event) => emit(event, now(), { name: `${name}` });
    const end = () => mark("phase_end");
    mark("phase_begin");
    /** @type {any} */
    let result;
    try {
      result = work();
    } finally {
      if (typeof result?.then === "function") result = Promise.resolve(result).finally(end);
      else end();
    }
    return result;
  }

  /** @param {string} reason who ends it: the page, or `tpext record` */
  async function finish(reason) {
    finishing = true;
    await Promise.all(pendingReads);
    if (started || reason === "page") emit("stop", now(), { reason });
    stopped = true;
    flush();
    return new Blob(kept, { type: "application/jsonl" });
  }

  /** @type {TpextRecorder["save"]} */
  async function save(name = "recording.jsonl", ...others) {
    const href = URL.createObjectURL(new Blob([await finish("page"), ...others]));
    if (!scope.__tpextSink) Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  if (scope.document) {
    if (scope.tpextRecorderOptions) addEventListener("beforeunload", flush);
  } else {
    // A page often terminates a worker as soon as it hears from it.
    for (const method of ["postMessage", "close"]) {
      const original = scope[method];
      if (!original) continue;
      scope[method] = (/** @type {any[]} */ ...args) => {
        flush();
        return original.apply(scope, args);
      };
    }
  }

  /** @type {TpextRecorder} */
  const recorder = { phase, finish: () => finish("page"), save };
  scope.tpextRecorder = recorder;
  scope.__tpextDriver = { flush, finish: () => finish("driver").then(() => {}) };
})();
