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
  /** What holds WebGPU's classes. In Node they need not be global. */
  const api = scope.tpextRecorderOptions?.api ?? scope;
  const inWorker = "WorkerGlobalScope" in scope;
  // A page may replace these later, as fake timers do.
  const { setTimeout, clearTimeout, queueMicrotask } = scope;

  // ---- URLs ----
  //
  // Their queries, fragments and credentials often hold tokens. tpext/recorder/redact.py explains the patterns.

  const CREDENTIALS = /(?<=:\/\/)([^\s/?#"]+@)/g;
  const QUERY =
    /(:\/\/[^\s?#"<>]*(?=[?#])|[\w/](?=\?[\w%.~-]+=))([^\s"<>]+?)(?=(?::\d+:\d+)?[)',.:]*(?:[\s"<>]|$))/g;

  /** `tpext record` needs whole URLs to fetch source maps, and redacts what it writes by itself.
   * @param {object[]} lines */
  function redactedJson(lines) {
    const json = JSON.stringify(lines);
    if (scope.tpextRecorderOptions?.driverRedacts || !(json.includes("://") || json.includes("?")))
      return json;
    return JSON.stringify(lines, (_key, value) =>
      typeof value === "string" ? value.replace(CREDENTIALS, "").replace(QUERY, "$1") : value,
    );
  }

  // ---- The log ----

  const FLUSH_MS = 100;
  const context = Math.random().toString(36).slice(2, 10);
  /** @type {object[]} */
  let queued = [];
  /** Text that no driver has taken. @type {string[]} */
  const kept = [];
  let flushedAt = 0;
  let flushIsDue = false;
  let started = false;
  /** Set first at the end: no more calls are taken, while the last GPU times come in. */
  let finishing = false;
  let stopped = false;

  // Browsers give at best 5 us steps; rounding removes the float noise behind them.
  /** @param {number} ms */
  const rounded = (ms) => Math.round(ms * 1000) / 1000;
  const readClock = performance.now.bind(performance);
  const now = () => rounded(readClock());

  /** @template {{event: string, context: string, time: number}} Line @param {Line} line */
  function log(line) {
    if (stopped) return;
    if (!started) start();
    queued.push(line);
    if (!flushIsDue) {
      flushIsDue = true;
      setTimeout(() => {
        flushIsDue = false;
        flush();
      }, FLUSH_MS);
    }
    // A long task lets no timer fire, and may be the one that crashes.
    if (line.time - flushedAt > FLUSH_MS) flush();
  }

  /** Slower than `log`, for the rarer lines. @param {string} event @param {number} time @param {object} [fields] */
  const emit = (event, time, fields) => log({ event, context, time, ...fields });

  function flush() {
    const time = now();
    flushedAt = time;
    if (cost.isNew && !stopped) queued.push({ event: "cost", context, time, each: cost.ms / cost.calls });
    cost.isNew = false;
    const lines = queued;
    queued = [];
    // Quotes in a string are escaped, so the pattern is found only between lines.
    if (lines.length)
      kept.push(`${redactedJson(lines).slice(1, -1).replaceAll(',{"event":', '\n{"event":')}\n`);
    if (scope.__tpextSink && kept.length) scope.__tpextSink(kept.splice(0).join(""));
    if (lines.length >= 50 && !stopped) queued.push(ownWork("tpext writes its lines", time));
  }

  /** The recorder's time in the calls that it wraps. It is measured from every eighth submit to the next. */
  const cost = { ms: 0, calls: 0, isNew: false, isSampling: false, sampleMs: 0, sampleCalls: 0 };

  /** @param {number} submit */
  function nextSample(submit) {
    // Far more than any call costs means that the thread was interrupted.
    if (cost.isSampling && cost.sampleMs < 0.2 + 0.1 * cost.sampleCalls) {
      cost.ms += cost.sampleMs;
      cost.calls += cost.sampleCalls;
      cost.isNew = submit < 100 || submit % 256 === 1;
    }
    cost.isSampling = submit % 8 === 0;
    cost.sampleMs = cost.sampleCalls = 0;
  }

  /** The line for work of the recorder's own, which no sample may count again.
   * @param {string} name @param {number} time */
  function ownWork(name, time) {
    cost.isSampling = false;
    return { event: "own", context, time, end: now(), name };
  }

  const measure = performance.measure.bind(performance);

  function start() {
    started = true;
    const time = now();
    emit("start", time, {
      format: "tpext-recording",
      version: 2,
      kind: scope.document ? "window" : inWorker ? "worker" : "script",
      url: (scope.tpextRecorderOptions?.url ?? scope.location?.href)?.split(/[?#]/)[0].slice(0, 500),
      time_origin_ms: rounded(performance.timeOrigin),
      cross_origin_isolated: scope.crossOriginIsolated,
      user_agent: scope.navigator?.userAgent,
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

  /** The wrapper that the page called last, above which a stack is taken. @type {Function | undefined} */
  let entry;

  /** @typedef {(self: any, args: any[], original: Function) => any} Around */

  /** Replaces a method, where there is one, by a function of the same name and length.
   * @param {any} owner @param {any} method @param {Around} around */
  function replace(owner, method, around) {
    const original = owner?.[method];
    if (!original) return;
    const { wrapper } = {
      wrapper(/** @type {any[]} */ ...args) {
        if (ownCall) return original.apply(this, args);
        entry = wrapper;
        return around(this, args, original);
      },
    };
    for (const key of ["name", "length"]) Object.defineProperty(wrapper, key, { value: original[key] });
    owner[method] = wrapper;
  }

  /** Replaces a method of WebGPU's until the recording ends.
   * @param {string} type @param {string} method @param {Around} around */
  function wrap(type, method, around) {
    replace(api[type]?.prototype, method, (self, args, original) => {
      if (finishing) return original.apply(self, args);
      if (!cost.isSampling) return around(self, args, original);
      const begin = readClock();
      const result = around(self, args, function (/** @type {any[]} */ ...passed) {
        const called = readClock();
        // @ts-expect-error `this` is whatever the page called the method on
        const returned = original.apply(this, passed);
        cost.sampleMs -= readClock() - called;
        return returned;
      });
      cost.sampleMs += readClock() - begin;
      return result;
    });
  }

  /**
   * Calls `observer` after each call that did not throw. A fault of the recorder's becomes a note,
   * and never reaches the page. `list` names a member of the descriptor that `observer` goes through.
   * @param {string} type
   * @param {string} method
   * @param {(self: any, args: any[], result: any, time: number) => void} observer
   * @param {string} [list]
   */
  function observe(type, method, observer, list) {
    wrap(type, method, (self, args, original) => {
      const time = now();
      if (list && args.length) args[0] = withArray(args[0], list);
      const result = original.apply(self, args);
      try {
        observer(self, args, result, time);
      } catch (error) {
        note("recorder_error", `${type}.${method} was not recorded: ${error}`);
      }
      return result;
    });
  }

  /** A descriptor with some members replaced. The page's own object stays as it is, and its getters run on it.
   * @param {any} descriptor @param {Record<PropertyKey, any>} members */
  function amended(descriptor, members) {
    if (descriptor == null) return members;
    if (typeof descriptor !== "object") return descriptor; // for WebGPU to refuse
    if (Object.getPrototypeOf(descriptor) === Object.prototype) return { ...descriptor, ...members };
    return new Proxy(members, {
      get: (_, key) => (Object.hasOwn(members, key) ? members[key] : descriptor[key]),
      has: (_, key) => key in members || key in descriptor,
    });
  }

  /** WebGPU takes any iterable for a list, and an iterator can be read only once. @param {any} value */
  const asArray = (value) =>
    typeof value === "object" && !Array.isArray(value) && value?.[Symbol.iterator] ? [...value] : value;

  /** @param {any} descriptor @param {string} member */
  function withArray(descriptor, member) {
    const given = descriptor?.[member];
    const array = asArray(given);
    return array === given ? descriptor : amended(descriptor, { [member]: array });
  }

  /** A promise that settles as `promise` does. Were the page given the one that the recorder listens to, its
   * rejection would count as handled.
   * @template T @param {Promise<T>} promise @param {(value: T) => void} resolved
   * @param {(error: any) => void} [rejected] */
  const followed = (promise, resolved, rejected) =>
    promise.then(
      (value) => {
        resolved(value);
        return value;
      },
      (error) => {
        rejected?.(error);
        throw error;
      },
    );

  /** @param {{label?: string}} [object] */
  const labelOf = (object) => (object?.label ? `${object.label}` : undefined);

  /** Like a WeakMap, but in a private field of each key. Keys that come and go by the thousand then cost the garbage
   * collector far less.
   * @template T @returns {{get(key: any): T | undefined, set(key: object, value: T | undefined): void}} */
  function privateMap() {
    class Key {
      constructor(/** @type {object} */ key) {
        // biome-ignore lint/correctness/noConstructorReturn: it makes a subclass put its field on `key`
        return key;
      }
    }
    return class Field extends Key {
      /** @type {T | undefined} */
      #value;
      static get(/** @type {any} */ key) {
        return #value in Object(key) ? key.#value : undefined;
      }
      static set(/** @type {any} */ key, /** @type {T | undefined} */ value) {
        (#value in key ? key : new Field(key)).#value = value;
      }
    };
  }

  /** Ids count from 1 within each kind. */
  const lastId = { device: 0, resource: 0, pipeline: 0, work: 0, submit: 0 };

  // ---- Stacks ----
  //
  // A stack costs more than the call itself. So calls that look alike, by their method and what they name, stop
  // taking one after FAMILIAR of them brought no new stack, apart from one call in SAMPLED.

  const FAMILIAR = 64;
  const SAMPLED = 251; // a prime, so as not to fall in step with a loop
  const MOST_KINDS = 2000;
  /** @type {Map<string, number>} */
  const stackIds = new Map();
  /** For each method and look, the calls since the last new stack. @type {Map<unknown, Map<unknown, {calls: number}>>} */
  const familiar = new Map();
  /** @type {any} */
  const V8Error = Error;

  /** The id of the stack of the call being wrapped, if one is taken. @param {unknown} [look] */
  function stack(look) {
    if (!V8Error.captureStackTrace || scope.tpextRecorderOptions?.stacks === false) return undefined;
    let looks = familiar.get(entry);
    if (!looks) {
      looks = new Map();
      familiar.set(entry, looks);
    }
    const key = looks.size < MOST_KINDS || looks.has(look) ? look : undefined;
    let seen = looks.get(key);
    if (!seen) {
      seen = { calls: 0 };
      looks.set(key, seen);
    }
    if (++seen.calls > FAMILIAR && seen.calls % SAMPLED) return undefined;
    cost.isSampling = false;
    const text = stackText();
    if (!stackIds.has(text)) {
      seen.calls = 0;
      stackIds.set(text, stackIds.size + 1);
      emit("stack", now(), { id: stackIds.size, frames: text.split("\n").flatMap(parseFrame) });
    }
    return stackIds.get(text);
  }

  function stackText() {
    const { stackTraceLimit, prepareStackTrace } = V8Error;
    const holder = { stack: "" };
    // An engine's calls lie deep below the page's own.
    Reflect.set(Error, "stackTraceLimit", 100);
    if (prepareStackTrace) Reflect.set(Error, "prepareStackTrace", undefined);
    V8Error.captureStackTrace(holder, entry);
    const text = `${holder.stack}`;
    Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
    if (prepareStackTrace) Reflect.set(Error, "prepareStackTrace", prepareStackTrace);
    return text;
  }

  /** Reads V8's `at NAME (URL:LINE:COLUMN)`, and the other engines' `NAME@URL:LINE:COLUMN`. @param {string} text */
  function parseFrame(text) {
    const [, name, url, line, column] =
      /^\s*at (?:async )?(?:(.*?) \()?(.*):(\d+):(\d+)\)?$/.exec(text) ??
      /^(.*?)@(.*):(\d+):(\d+)$/.exec(text) ??
      [];
    if (!url) return [];
    return [
      { function: name || undefined, url: url.slice(0, 1000), line: Number(line), column: Number(column) },
    ];
  }

  // ---- Animation frames ----

  /**
   * One refresh's animation callbacks. `requested` is when the page asked for the one that is running.
   * @type {{vsync: number, time: number, requested: number, used?: boolean, waited?: boolean, logged?: boolean}}
   */
  let tick = { vsync: -1, time: 0, requested: 0 };
  /** A callback's awaits go on after it returns. It is over once this many microtasks have made no GPU call. */
  const QUIET_MICROTASKS = 32;
  let microtasksLeft = 0;

  function usedGpu() {
    if (microtasksLeft) microtasksLeft = QUIET_MICROTASKS;
    if (microtasksLeft || tick.waited) tick.used = true;
    if (!microtasksLeft) logFrame(); // a callback that waited for the GPU before it drew
  }

  function logFrame() {
    if (!tick.used || tick.logged) return;
    tick.logged = true;
    emit("frame", tick.time, { end: now(), vsync: rounded(tick.vsync), requested: tick.requested });
  }

  function countDown() {
    if (--microtasksLeft > 0) queueMicrotask(countDown);
    else logFrame();
  }

  replace(scope, "requestAnimationFrame", (self, args, original) => {
    const [callback] = args;
    if (finishing || typeof callback !== "function") return original.apply(self, args);
    const requested = now();
    return original.call(self, (/** @type {number} */ vsync) => {
      if (vsync !== tick.vsync) tick = { vsync, time: now(), requested };
      else if (!tick.used) tick.requested = requested;
      if (!microtasksLeft) queueMicrotask(countDown);
      microtasksLeft = QUIET_MICROTASKS;
      callback(vsync);
    });
  });

  // ---- Devices ----

  /**
   * @typedef {object} Device
   * @property {number} id
   * @property {GPUDevice} gpu
   * @property {boolean} timed whether it has timestamp queries
   * @property {GPUQuerySet} [querySet] the last that was made
   * @property {number} queries how many have been taken from all its sets
   * @property {Slot[]} freeSlots
   * @property {Readout[]} spareReadouts
   * @property {Timing[]} unread submitted, and not yet resolved
   * @property {() => void} [destroy] set while its destruction waits for the last GPU times
   * @property {boolean} [hadError]
   * @property {boolean} [isGone]
   * @property {{resource: WeakRef<any>, id: number}[]} unchecked its latest allocations
   * @property {number[]} failed allocations that no error has been put down to yet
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
    const lists = { freeSlots: [], spareReadouts: [], unread: [], unchecked: [], failed: [] };
    /** @type {Device} */
    const device = { id, gpu, timed, queries: 0, ...lists };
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
    gpu.addEventListener("uncapturederror", (event) => reportError(device, event.error));
    gpu.lost.then(({ reason, message }) => {
      if (reason !== "destroyed") emit("error", now(), { kind: "device_lost", message });
      device.isGone = true;
      releaseAll(id);
    });
    return device;
  }

  wrap("GPU", "requestAdapter", (gpu, args, original) =>
    followed(
      original.apply(gpu, args),
      (adapter) => adapter || note("no_adapter", "the page got no GPU adapter"),
    ),
  );

  /** For each device to which the recorder added TIMESTAMPS, its features without that. A page that saw it might
   * take another path.
   * @type {WeakMap<object, GPUSupportedFeatures>} */
  const shownFeatures = new WeakMap();
  const featuresProperty =
    api.GPUDevice && Object.getOwnPropertyDescriptor(api.GPUDevice.prototype, "features");
  if (featuresProperty?.configurable) {
    replace(featuresProperty, "get", (gpu, _args, original) => shownFeatures.get(gpu) ?? original.call(gpu));
    Object.defineProperty(api.GPUDevice.prototype, "features", featuresProperty);
  }

  /** @param {GPUDevice} gpu */
  function hideTimestamps(gpu) {
    /** @type {any} */
    const asked = new Set([...gpu.features].filter((feature) => feature !== TIMESTAMPS));
    const value = new Proxy(gpu.features, {
      get(features, key) {
        if (key === "size") return asked.size;
        const member = Reflect.get(features, key);
        return typeof member === "function" && asked[key] && !(key in {}) ? asked[key].bind(asked) : member;
      },
    });
    shownFeatures.set(gpu, value);
    if (!featuresProperty?.configurable)
      Reflect.defineProperty(gpu, "features", { value, configurable: true });
  }

  wrap("GPUAdapter", "requestDevice", async (adapter, [given], original) => {
    let descriptor = withArray(given, "requiredFeatures");
    const { requiredFeatures: asked = [] } = descriptor ?? {};
    const add =
      wantsTimestamps() &&
      adapter.features.has(TIMESTAMPS) &&
      Array.isArray(asked) &&
      !asked.includes(TIMESTAMPS);
    if (add) descriptor = amended(descriptor, { requiredFeatures: [...asked, TIMESTAMPS] });
    const gpu = await original.call(adapter, descriptor);
    addDevice(gpu);
    if (add) hideTimestamps(gpu);
    return gpu;
  });

  /** Chromium allows timestamp queries under this feature too. */
  const TIMESTAMPS_INSIDE_PASSES = "chromium-experimental-timestamp-query-inside-passes";

  // A page that tries whether it can make timestamp queries gets the answer that it would get unrecorded.
  replace(api.GPUDevice?.prototype, "createQuerySet", (gpu, args, original) => {
    const shown = shownFeatures.get(gpu);
    if (shown && !shown.has(TIMESTAMPS_INSIDE_PASSES) && args[0]?.type === "timestamp")
      throw new TypeError(
        "Failed to execute 'createQuerySet' on 'GPUDevice': Use of timestamp queries requires the " +
          `'${TIMESTAMPS}' feature to be enabled on [Device${gpu.label ? ` "${gpu.label}"` : " (unlabeled)"}].`,
      );
    return original.apply(gpu, args);
  });

  // The last GPU times would go with the device, so it lives until they are read, or until the page uses it again.
  wrap("GPUDevice", "destroy", (gpu, args, original) => {
    const device = deviceOf(gpu);
    unmapAll(device.id);
    releaseAll(device.id);
    readUnread(device);
    device.destroy = () => {
      device.destroy = undefined;
      device.isGone = true;
      dying.delete(device);
      original.apply(gpu, args);
    };
    dying.add(device);
    if (pending.size) Promise.all(pending).then(() => device.destroy?.());
    else device.destroy();
  });

  /** @type {Set<Device>} */
  const dying = new Set();

  function finishDying() {
    if (dying.size) for (const device of dying) device.destroy?.();
  }

  // ---- Errors ----

  /** What must settle before the recording ends. @type {Set<Promise<unknown>>} */
  const pending = new Set();

  /** @param {Promise<unknown>} work @param {() => void} [onFailure] */
  function keepUntilDone(work, onFailure = () => {}) {
    const settled = work.catch(onFailure).finally(() => pending.delete(settled));
    pending.add(settled);
  }

  /** @param {Device} device @param {GPUError} error @param {number} [stack] where the page caught it */
  function reportError(device, error, stack) {
    device.hadError = true;
    const is = (/** @type {string} */ type) => api[type] && error instanceof api[type];
    const kind = is("GPUOutOfMemoryError")
      ? "out_of_memory"
      : is("GPUInternalError")
        ? "internal"
        : "validation";
    const [time, message] = [now(), error.message.slice(0, 2000)];
    if (
      kind === "validation" &&
      !/create_?(buffer|texture)\b|(buffer|texture) (size|dimension)/i.test(message)
    )
      return emit("error", time, { kind, message, stack });
    const checked = findFailed(device);
    keepUntilDone(
      Promise.all([...pending, checked]).then(() => {
        emit("error", time, { kind, message, stack, id: device.failed.shift() });
        if (stack) device.failed.length = 0; // a scope reports only its first error
      }),
    );
  }

  wrap("GPUDevice", "popErrorScope", (gpu, args, original) => {
    const site = stack();
    return followed(original.apply(gpu, args), (error) => error && reportError(deviceOf(gpu), error, site));
  });

  /** A failed allocation gives an object like any other, and only using it tells. An error scope around the page's
   * own call would take the error from the page.
   * @param {Device} device */
  async function findFailed({ gpu, unchecked, failed }) {
    const checks = unchecked.splice(0).map(async ({ resource, id }) => {
      const object = resource.deref();
      if (!object) return [];
      const error = await unrecorded(() => {
        gpu.pushErrorScope("validation");
        if (object instanceof api.GPUBuffer) {
          const encoder = gpu.createCommandEncoder();
          encoder.clearBuffer(object, 0, 0);
          encoder.finish();
        } else object.createView();
        return gpu.popErrorScope();
      });
      return /\bis invalid\b/.test(error?.message ?? "") ? [id] : [];
    });
    for (const id of (await Promise.all(checks)).flat()) {
      failed.push(id);
      emit("failed", now(), { id });
    }
  }

  // ---- Buffers and textures ----

  /** By buffer and by texture. @type {WeakMap<object, number>} */
  const resourceIds = new WeakMap();
  /** @type {WeakMap<object, GPUTexture>} */
  const viewedTextures = new WeakMap();
  /** @type {Map<number, {size: number, usage: number, device: number, buffer?: WeakRef<GPUBuffer>}>} */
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
    const device = deviceOf(gpu);
    const facts = { size, usage: resource.usage, device: device.id };
    const label = labelOf(resource);
    /** @type {WeakRef<any>} */
    const weak = new WeakRef(resource);
    if (device.unchecked.push({ resource: weak, id }) > 4096) device.unchecked.splice(0, 2048);
    live.set(id, { ...facts, buffer: resource instanceof api.GPUBuffer ? weak : undefined });
    collector.register(resource, id);
    emit("create", time, {
      id,
      ...facts,
      label,
      ...details,
      stack: stack(`${size} ${facts.usage} ${label}`),
    });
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

  /** Does at once what a page sees of a device's destruction: mapped ranges detach, and pending maps are aborted.
   * @param {number} device */
  function unmapAll(device) {
    for (const facts of live.values()) {
      const buffer = facts.device === device ? facts.buffer?.deref() : undefined;
      if (buffer && buffer.mapState !== "unmapped") buffer.unmap();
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
  /** By their WGSL, which is written once. @type {Map<string, number>} */
  const shaderIds = new Map();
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

  /** @param {string} code */
  const uncommented = (code) => code.replace(/\/\/.*|\/\*[\s\S]*?\*\//g, "");

  /**
   * The writable bindings of each group under `layout: "auto"`, read from the WGSL.
   * @param {string} code
   * @returns {Set<number>[]} empty, for unknown, if such a binding is numbered by an expression
   */
  function declaredWritable(code) {
    const groups = Array.from({ length: 8 }, () => new Set());
    for (const statement of uncommented(code).split(/[;{}]/)) {
      if (!/\bvar\s*<\s*storage\s*,\s*read_write|\btexture_storage_\w+\s*<[^>]*write/.test(statement))
        continue;
      const group = /@group\s*\(\s*(\d+)[iu]?\s*\)/.exec(statement);
      const binding = /@binding\s*\(\s*(\d+)[iu]?\s*\)/.exec(statement);
      if (!group || !binding) return [];
      groups[Number(group[1])]?.add(Number(binding[1]));
    }
    return groups;
  }

  /** The lines of async builds that have not settled. @type {Set<any>} */
  const building = new Set();

  /** Begins a pipeline's line, and gives the function that ends it.
   * @param {any} descriptor @param {string} kind @param {number} time @param {boolean} async */
  function beginPipeline(descriptor, kind, time, async) {
    const stages = ["compute", "vertex", "fragment"].flatMap((name) => {
      const { module, entryPoint } = descriptor?.[name] ?? {};
      if (!module) return [];
      const code = shaderCode.get(module) ?? "";
      const declared = () => new RegExp(`@${name}\\b[^{]*?\\bfn\\s+([^\\s(]+)`).exec(uncommented(code))?.[1];
      return [{ module, code, entryPoint: entryPoint ?? declared() }];
    });
    const codes = [...new Set(stages.map((stage) => stage.code))];
    const writable =
      groupLayouts.get(descriptor?.layout)?.map((layout) => writableBindings.get(layout)) ??
      declaredWritable(codes.join(";"));
    const id = ++lastId.pipeline;
    const line = {
      event: "pipeline",
      context,
      time,
      id,
      kind,
      async,
      label: labelOf(descriptor) ?? labelOf(stages[0]?.module),
      shaders: codes.flatMap((code) => shaderIds.get(code) ?? []),
      entry_points: stages.flatMap((stage) => stage.entryPoint ?? []).map(String),
      stack: stack(id),
    };
    building.add(line);
    return (/** @type {object | undefined} */ pipeline) => {
      if (pipeline) pipelines.set(pipeline, { id, writable });
      if (building.delete(line)) log({ ...line, end: now(), failed: pipeline ? undefined : true });
      return line;
    };
  }

  observe("GPUDevice", "createShaderModule", (_gpu, [{ code }], module, time) => {
    const wgsl = `${code}`;
    shaderCode.set(module, wgsl);
    if (shaderIds.has(wgsl)) return;
    shaderIds.set(wgsl, shaderIds.size + 1);
    emit("shader", time, { id: shaderIds.size, label: labelOf(module), wgsl });
  });

  observe(
    "GPUDevice",
    "createBindGroupLayout",
    (_gpu, [{ entries }], layout) => {
      const writable = [...entries].filter(
        ({ buffer, storageTexture }) =>
          buffer?.type === "storage" || (storageTexture && storageTexture.access !== "read-only"),
      );
      writableBindings.set(layout, new Set(writable.map((entry) => entry.binding)));
    },
    "entries",
  );

  observe(
    "GPUDevice",
    "createPipelineLayout",
    (_gpu, [{ bindGroupLayouts }], layout) => {
      groupLayouts.set(layout, [...bindGroupLayouts]);
    },
    "bindGroupLayouts",
  );

  for (const name of ["Compute", "Render"]) {
    const kind = name.toLowerCase();
    observe("GPUDevice", `create${name}Pipeline`, (_gpu, [descriptor], pipeline, time) => {
      beginPipeline(descriptor, kind, time, false)(pipeline);
    });
    wrap("GPUDevice", `create${name}PipelineAsync`, (gpu, args, original) => {
      const time = now();
      const promise = original.apply(gpu, args);
      const end = beginPipeline(args[0], kind, time, true);
      return followed(promise, end, ({ reason, message }) => {
        const { stack } = end(undefined);
        if (reason) emit("error", now(), { kind: reason, message: message.slice(0, 2000), stack });
      });
    });
    observe(`GPU${name}Pipeline`, "getBindGroupLayout", (pipeline, [index], layout) => {
      const writable = pipelines.get(pipeline)?.writable[index];
      if (writable) writableBindings.set(layout, writable);
    });
  }

  /** Where the layout is unknown, whatever was made for storage counts as written. @param {any} object */
  function isStorage(object) {
    const resource = viewedTextures.get(object) ?? object;
    const flag =
      resource instanceof api.GPUBuffer ? api.GPUBufferUsage.STORAGE : api.GPUTextureUsage.STORAGE_BINDING;
    return (resource.usage & flag) !== 0;
  }

  observe(
    "GPUDevice",
    "createBindGroup",
    (_gpu, [{ layout, entries }], group, time) => {
      const writable = writableBindings.get(layout);
      /** @type {{reads: number[], writes: number[], held: object[]}} */
      const uses = { reads: [], writes: [], held: [] };
      for (const { binding, resource } of entries) {
        if (resource instanceof api.GPUSampler) continue;
        const object = resource.buffer ?? resource;
        const written = writable ? writable.has(binding) : isStorage(object);
        (written ? uses.writes : uses.reads).push(resourceId(object));
        uses.held.push(object);
      }
      bindGroups.set(group, uses);
      log({ event: "bind", context, time, ids: uses.held.map(resourceId) });
    },
    "entries",
  );

  // ---- GPU times ----
  //
  // Each pass takes a slot, which is two queries of a set that the whole device shares. About once a frame, one
  // submit of the recorder's copies all new timestamps out. Two kinds are instead copied at the end of their own
  // command buffer, which costs more: those in a worker, which may be terminated as soon as its work is done, and
  // the page's own queries, which are read a second time as a pass has room for only one pair.

  /**
   * @typedef {{set: GPUQuerySet, begin: number, end: number, writes: GPUComputePassTimestampWrites, last: bigint}} Slot
   * @typedef {{id: number, untold: number, ran: boolean}} Submit
   * @typedef {{work: number, set: GPUQuerySet, begin: number, end: number, slot?: Slot, submit?: Submit}} Timing
   * @typedef {{resolved: GPUBuffer, mapped: GPUBuffer, previous: BigUint64Array}} Readout
   * @typedef {{readout: Readout, first: number, count: number, timings: Timing[]}} Reading
   * @typedef {{name: string, time: number}} Group
   * @typedef {object} Commands
   * @property {Device} device
   * @property {string} [label]
   * @property {number[]} work
   * @property {Timing[]} later those for the recorder's own submit
   * @property {Timing[]} unresolved those for the end of this command buffer
   * @property {Reading[]} readings
   * @property {Group[]} [groups]
   * @property {boolean} inPass if so any command is an error, which must stay the page's own
   */

  const QUERIES = 4096; // the most that a query set may hold
  const TIDY_EVERY_MS = 2;
  const READ_EVERY_MS = 15;
  /** By command encoder, then by command buffer. @type {ReturnType<typeof privateMap<Commands>>} */
  const commandsOf = privateMap();
  /** @type {Set<Device>} */
  const withUnread = new Set();

  /** @param {Device} device @param {number} count @returns {Readout} */
  function takeReadout({ gpu, spareReadouts }, count) {
    const spare = spareReadouts.findIndex((readout) => readout.previous.length >= count);
    if (spare >= 0) return spareReadouts.splice(spare, 1)[0];
    const previous = new BigUint64Array(2 ** Math.ceil(Math.log2(Math.max(count, 64))));
    const make = (/** @type {number} */ usage) =>
      gpu.createBuffer({ label: "tpext timestamps", size: previous.byteLength, usage });
    const { QUERY_RESOLVE, COPY_SRC, COPY_DST, MAP_READ } = api.GPUBufferUsage;
    return { resolved: make(QUERY_RESOLVE | COPY_SRC), mapped: make(MAP_READ | COPY_DST), previous };
  }

  /** Encodes the copying of timestamps, one range of each query set.
   * @param {Device} device @param {GPUCommandEncoder} encoder @param {Timing[]} all @returns {Reading[]} */
  function resolve(device, encoder, all) {
    return [...new Set(all.map((timing) => timing.set))].map((set) => {
      const timings = all.filter((timing) => timing.set === set);
      let [first, last] = [QUERIES, 0];
      for (const { begin, end } of timings) {
        first = Math.min(first, begin, end);
        last = Math.max(last, begin, end);
      }
      const count = last - first + 1;
      return unrecorded(() => {
        const readout = takeReadout(device, count);
        encoder.resolveQuerySet(set, first, count, readout.resolved, 0);
        encoder.copyBufferToBuffer(readout.resolved, 0, readout.mapped, 0, count * 8);
        return { readout, first, count, timings };
      });
    });
  }

  /** @param {GPUCommandEncoder} encoder @param {Commands} commands */
  function resolveHere(encoder, commands) {
    if (commands.unresolved.length && !commands.inPass)
      commands.readings.push(...resolve(commands.device, encoder, commands.unresolved.splice(0)));
  }

  /** @param {Device} device @param {Timing[]} timings @param {(encoder: GPUCommandEncoder) => void} [prepare] */
  function ownSubmit(device, timings, prepare) {
    const time = now();
    unrecorded(() => {
      const encoder = device.gpu.createCommandEncoder({ label: "tpext" });
      prepare?.(encoder);
      const readings = resolve(device, encoder, timings);
      device.gpu.queue.submit([encoder.finish()]);
      for (const reading of readings) read(device, reading);
    });
    log(ownWork("tpext submits", time));
  }

  /** Doubles a device's slots. Each is written once now, since some drivers wait for ever on a query that is resolved
   * unwritten, as that of a rejected submit would be.
   * @param {Device} device */
  function addSlots(device) {
    const first = device.queries % QUERIES;
    const count = Math.min(Math.max(device.queries, 64), QUERIES - first);
    device.queries += count;
    if (!first)
      device.querySet = unrecorded(() =>
        device.gpu.createQuerySet({ label: "tpext", type: "timestamp", count: QUERIES }),
      );
    const set = /** @type {GPUQuerySet} */ (device.querySet);
    const slots = Array.from({ length: count / 2 }, (_, index) => {
      const [begin, end] = [first + 2 * index, first + 2 * index + 1];
      const writes = { querySet: set, beginningOfPassWriteIndex: begin, endOfPassWriteIndex: end };
      return { set, begin, end, writes, last: 0n };
    });
    const timings = slots.map((slot) => ({ work: 0, set, begin: slot.begin, end: slot.end, slot }));
    ownSubmit(device, timings, (encoder) => {
      for (const { writes } of slots) encoder.beginComputePass({ timestampWrites: writes }).end();
    });
    device.freeSlots.push(...slots.reverse());
  }

  /** @param {Commands} commands @param {number} work */
  function takeSlot(commands, work) {
    const { freeSlots } = commands.device;
    if (!freeSlots.length) addSlots(commands.device);
    const slot = /** @type {Slot} */ (freeSlots.pop());
    const timing = { work, set: slot.set, begin: slot.begin, end: slot.end, slot, submit: undefined };
    (inWorker ? commands.unresolved : commands.later).push(timing);
    return slot;
  }

  /** @param {GPUCommandEncoder} encoder @param {GPUComputePassTimestampWrites} timestampWrites */
  function stamp(encoder, timestampWrites) {
    unrecorded(() => encoder.beginComputePass({ label: "tpext", timestampWrites }).end());
  }

  /** A copy cannot take timestamps, nor can a pass for which the page takes only one. An empty pass on each side does.
   * @param {GPUCommandEncoder} encoder @param {Commands} commands @param {number} work */
  function stampBefore(encoder, commands, work) {
    if (commands.inPass) return undefined;
    const slot = takeSlot(commands, work);
    stamp(encoder, { querySet: slot.set, endOfPassWriteIndex: slot.begin });
    return slot;
  }

  /** @param {GPUCommandEncoder} encoder @param {Slot} slot */
  function stampAfter(encoder, slot) {
    stamp(encoder, { querySet: slot.set, beginningOfPassWriteIndex: slot.end });
  }

  /** Reads the page's queries too, saving earlier values that this pass will overwrite.
   * @param {GPUCommandEncoder} encoder @param {Commands} commands @param {number} work
   * @param {GPUComputePassTimestampWrites} writes @returns {boolean} whether the pass is timed */
  function borrowTiming(encoder, commands, work, writes) {
    const { querySet: set, beginningOfPassWriteIndex: begin, endOfPassWriteIndex: end } = writes;
    const overwritten = (/** @type {Timing} */ timing) =>
      timing.set === set && [timing.begin, timing.end].some((query) => query === begin || query === end);
    if (commands.unresolved.some(overwritten)) resolveHere(encoder, commands);
    if (begin === undefined || end === undefined || !(Math.max(begin, end) < set?.count)) return false;
    commands.unresolved.push({ work, set, begin, end });
    return true;
  }

  let [tidiedAt, readAt, reads] = [0, 0, 0];
  let tidyingIsDue = false;
  /** @type {any} */
  let readTimer;

  /** The recorder's own work is done at the end of a task that submits, when the page is likely to be waiting for the
   * GPU. What is left over, since it was done just now, falls to a timer.
   * @param {number} time */
  function tidySoon(time) {
    readTimer ??= setTimeout(readAll, 2 * READ_EVERY_MS);
    if (tidyingIsDue || time - tidiedAt < TIDY_EVERY_MS) return;
    tidyingIsDue = true;
    queueMicrotask(() => {
      tidyingIsDue = false;
      // A short script may end at any moment, and has no pace to keep.
      const isDue = reads < 32 || now() - readAt >= READ_EVERY_MS;
      if (isDue) readAll();
      if (isDue || queued.length >= 100) flush();
      tidiedAt = now();
    });
  }

  function readAll() {
    clearTimeout(readTimer);
    [readTimer, readAt, reads] = [undefined, now(), reads + 1];
    for (const device of withUnread) readUnread(device);
  }

  /** @param {Device} device */
  function readUnread(device) {
    if (withUnread.delete(device)) ownSubmit(device, device.unread.splice(0));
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

  /** How many readings of the page's work are under way. */
  let readingCount = 0;

  /** @param {Device} device @param {Reading} reading */
  function read(device, reading) {
    const count = reading.timings[0].submit ? 1 : 0;
    readingCount += count;
    const mapping = unrecorded(() =>
      reading.readout.mapped.mapAsync(api.GPUMapMode.READ, 0, reading.count * 8),
    );
    keepUntilDone(
      mapping
        .then(() => logTimings(device, reading))
        .finally(() => {
          readingCount -= count;
        }),
      () => note("lost_timestamps", "some GPU times were not read: the device went away first"),
    );
  }

  /** @param {Device} device @param {Reading} reading */
  function logTimings(device, { readout, first, count, timings }) {
    const time = now();
    const { mapped, previous } = readout;
    const values = new BigUint64Array(mapped.getMappedRange(0, count * 8));
    for (const { work, begin, end, slot, submit } of timings) {
      const from = values[begin - first];
      const to = values[end - first];
      // A rejected submit leaves its queries as they were, and with them a readout that it should have filled.
      const isOld =
        slot && !inWorker
          ? to === slot.last
          : from === previous[begin - first] && to === previous[end - first];
      if (slot) slot.last = to;
      if (!submit) continue;
      // Some drivers give 0 for an empty pass.
      if (!isOld || (!to && !device.hadError && slot)) {
        submit.ran = true;
        const borrowed = slot ? undefined : true;
        log({
          event: "gpu_time",
          context,
          time,
          pass: work,
          submit: submit.id,
          begin_ns: `${from}`,
          end_ns: `${to}`,
          borrowed,
        });
        if (steps.count < 8) [from, to].forEach(watchSteps);
      }
      if (!--submit.untold && !submit.ran) emit("rejected", time, { id: submit.id });
    }
    for (const { slot, submit } of timings.toReversed()) if (slot && submit) device.freeSlots.push(slot);
    previous.set(values);
    mapped.unmap();
    device.spareReadouts.push(readout);
    if (timings.length >= 16) log(ownWork("tpext reads timestamps", time));
  }

  wrap("GPUDevice", "createCommandEncoder", (gpu, args, original) => {
    const encoder = original.apply(gpu, args);
    const [device, label] = [deviceOf(gpu), labelOf(args[0])];
    commandsOf.set(encoder, {
      device,
      label,
      work: [],
      later: [],
      unresolved: [],
      readings: [],
      inPass: false,
    });
    usedGpu();
    return encoder;
  });

  wrap("GPUCommandEncoder", "finish", (encoder, args, original) => {
    const commands = commandsOf.get(encoder);
    if (commands) resolveHere(encoder, commands);
    const buffer = original.apply(encoder, args);
    commandsOf.set(buffer, commands);
    commandsOf.set(encoder, undefined);
    return buffer;
  });

  // ---- Passes ----

  /**
   * @typedef {{time: number, pipeline?: number, calls: number}} Draws
   * @typedef {object} Pass a pass or a render bundle
   * @property {any} [line] a pass's line, which is written at its end
   * @property {Commands} [commands]
   * @property {() => void} [afterEnd]
   * @property {string} [label] a bundle's
   * @property {object[]} [held] what a bundle keeps from being collected
   * @property {Group[]} [groups]
   * @property {number} [pipeline]
   * @property {number} calls
   * @property {Draws[]} draws runs of draws under one pipeline; a frame may have thousands of draws
   * @property {Set<number>} reads
   * @property {Set<number>} writes
   */

  /** @type {ReturnType<typeof privateMap<Pass>>} */
  const passes = privateMap();
  /** @param {object} [line] @param {Commands} [commands] @returns {Pass} */
  const newPass = (line, commands) => ({
    line,
    commands,
    pipeline: undefined,
    calls: 0,
    draws: [],
    reads: new Set(),
    writes: new Set(),
  });

  /** Like `observe`, for the calls of a pass, which are too many to read the clock in each.
   * @param {string[]} types @param {string} method @param {(pass: Pass, args: any[], encoder: object) => void} observer */
  function observePass(types, method, observer) {
    for (const type of types) {
      wrap(type, method, (encoder, args, original) => {
        original.apply(encoder, args);
        const pass = passes.get(encoder);
        if (pass) observer(pass, args, encoder);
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

  /** @type {number[]} */
  const NONE = [];

  for (const name of ["Compute", "Render"]) {
    const kind = name.toLowerCase();
    wrap("GPUCommandEncoder", `begin${name}Pass`, (encoder, args, original) => {
      const commands = commandsOf.get(encoder);
      if (!commands) return original.apply(encoder, args);
      const time = now();
      const id = ++lastId.work;
      let descriptor = kind === "render" ? withArray(args[0], "colorAttachments") : args[0];
      let skipped;
      let slot;
      if (!commands.device.timed || commands.device.isGone) {
        skipped = "no_timestamps";
      } else if (descriptor?.timestampWrites) {
        if (!borrowTiming(encoder, commands, id, descriptor.timestampWrites))
          slot = stampBefore(encoder, commands, id);
      } else {
        descriptor = amended(descriptor, { timestampWrites: takeSlot(commands, id).writes });
      }
      const passEncoder = original.call(encoder, descriptor);
      const label = labelOf(descriptor);
      const line = {
        event: "pass",
        context,
        time,
        end: 0,
        id,
        kind,
        label,
        encoder: commands.label,
        skipped,
        stack: stack(label),
        calls: 0,
        reads: NONE,
        writes: NONE,
      };
      const pass = newPass(line, commands);
      if (slot) pass.afterEnd = () => stampAfter(encoder, slot);
      if (kind === "render") addAttachments(pass, descriptor);
      passes.set(passEncoder, pass);
      commands.work.push(id);
      commands.inPass = true;
      cost.sampleCalls++;
      return passEncoder;
    });
  }

  const COMPUTING = ["GPUComputePassEncoder"];
  const DRAWING = ["GPURenderPassEncoder", "GPURenderBundleEncoder"];

  /** @param {Pass} pass @param {{reads: Iterable<number>, writes: Iterable<number>}} [uses] */
  function addUses(pass, uses) {
    if (!uses) return;
    for (const id of uses.reads) pass.reads.add(id);
    for (const id of uses.writes) pass.writes.add(id);
    pass.held?.push(uses);
  }

  /** @param {Pass} pass @param {GPUBuffer?} buffer */
  function addRead(pass, buffer) {
    if (!buffer) return;
    pass.reads.add(resourceId(buffer));
    pass.held?.push(buffer);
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
    log({ event: "dispatch", context, time: now(), pass: pass.line.id, pipeline: pass.pipeline, workgroups });
  }

  observePass([...COMPUTING, ...DRAWING], "setPipeline", (pass, [pipeline]) => {
    pass.pipeline = pipelines.get(pipeline)?.id;
  });
  observePass([...COMPUTING, ...DRAWING], "setBindGroup", (pass, args) =>
    addUses(pass, bindGroups.get(args[1])),
  );
  observePass(DRAWING, "setVertexBuffer", (pass, args) => addRead(pass, args[1]));
  observePass(DRAWING, "setIndexBuffer", (pass, args) => addRead(pass, args[0]));
  observePass(COMPUTING, "dispatchWorkgroups", (pass, [x, y = 1, z = 1]) => {
    addDispatch(pass, [Number(x), Number(y), Number(z)]);
  });
  observePass(COMPUTING, "dispatchWorkgroupsIndirect", (pass, [buffer]) => {
    addRead(pass, buffer);
    addDispatch(pass);
  });
  for (const method of ["draw", "drawIndexed"]) {
    observePass(DRAWING, method, (pass) => addDraws(pass, pass.pipeline, 1));
    observePass(DRAWING, `${method}Indirect`, (pass, [buffer]) => {
      addRead(pass, buffer);
      addDraws(pass, pass.pipeline, 1);
    });
  }

  observe("GPUDevice", "createRenderBundleEncoder", (_gpu, [descriptor], encoder) => {
    passes.set(encoder, { ...newPass(), label: labelOf(descriptor), held: [] });
  });
  observe("GPURenderBundleEncoder", "finish", (encoder, [descriptor], bundle) => {
    const contents = passes.get(encoder) ?? newPass();
    passes.set(bundle, { ...contents, label: labelOf(descriptor) ?? contents.label });
  });
  wrap("GPURenderPassEncoder", "executeBundles", (encoder, args, original) => {
    const listed = args.map(asArray);
    original.apply(encoder, listed);
    const pass = passes.get(encoder);
    if (!pass) return;
    pass.pipeline = undefined;
    for (const bundle of listed[0]) {
      const contents = passes.get(bundle);
      addUses(pass, contents);
      for (const { pipeline, calls } of contents?.draws ?? []) addDraws(pass, pipeline, calls);
      if (contents?.label && !pass.line.bundles?.includes(contents.label))
        pass.line.bundles = [...(pass.line.bundles ?? []), contents.label];
    }
  });

  observePass([...COMPUTING, ...DRAWING], "end", (pass, _args, encoder) => {
    const { line, commands, calls, draws, reads, writes } = pass;
    if (!commands) return;
    passes.set(encoder, undefined); // an encoder may wait long for the garbage collector
    commands.inPass = false;
    pass.afterEnd?.();
    for (const { time, pipeline, calls } of draws)
      log({ event: "draw", context, time, pass: line.id, pipeline, calls });
    line.reads = [...reads].filter((id) => !writes.has(id));
    line.writes = [...writes];
    line.calls = calls;
    line.end = now();
    log(line);
  });

  for (const type of ["GPUCommandEncoder", ...COMPUTING, ...DRAWING]) {
    const ownerOf = (/** @type {object} */ encoder) =>
      commandsOf.get(encoder) ?? passes.get(encoder) ?? { groups: [] };
    observe(type, "pushDebugGroup", (encoder, [name], _result, time) => {
      const owner = ownerOf(encoder);
      owner.groups = [...(owner.groups ?? []), { name: `${name}`, time }];
    });
    observe(type, "popDebugGroup", (encoder) => {
      const group = ownerOf(encoder).groups?.pop();
      if (group) emit("group", group.time, { end: now(), name: group.name });
    });
  }

  // ---- Copies and writes ----

  /** The bytes of a region of a texture, or of one aspect of it. @param {GPUTexelCopyTextureInfo} side @param {any} extent */
  function regionBytes({ texture: { format }, aspect }, extent) {
    const [width, height = 1, layers = 1] = Array.isArray(extent)
      ? extent
      : [extent.width, extent.height, extent.depthOrArrayLayers];
    const part =
      aspect === "stencil-only" ? "stencil8" : aspect === "depth-only" ? format.split("-")[0] : format;
    const [blockWidth, blockHeight, blockBytes] = texelBlock(part);
    return Math.ceil(width / blockWidth) * Math.ceil(height / blockHeight) * layers * blockBytes;
  }

  /** The extent is the last argument of each call that has one. @param {string} call @param {any[]} args */
  function listExtent(call, args) {
    if (call.includes("Texture") && args.length) args.push(asArray(args.pop()));
  }

  /** Each encoder call that moves bytes, as [source, destination, bytes].
   * @type {Record<string, (...args: any[]) => [object | undefined, object, number]>} */
  const COPIES = {
    copyBufferToBuffer: (from, ...rest) =>
      rest[0] instanceof api.GPUBuffer
        ? [from, rest[0], rest[1] ?? from.size]
        : [from, rest[1], rest[3] ?? from.size - rest[0]],
    copyBufferToTexture: (from, to, extent) => [from.buffer, to.texture, regionBytes(to, extent)],
    copyTextureToBuffer: (from, to, extent) => [from.texture, to.buffer, regionBytes(from, extent)],
    copyTextureToTexture: (from, to, extent) => [from.texture, to.texture, regionBytes(to, extent)],
    clearBuffer: (buffer, offset = 0, size = buffer.size - offset) => [undefined, buffer, size],
  };

  for (const [call, describe] of Object.entries(COPIES)) {
    wrap("GPUCommandEncoder", call, (encoder, args, original) => {
      const commands = commandsOf.get(encoder);
      if (!commands) return original.apply(encoder, args);
      const time = now();
      const id = ++lastId.work;
      const { timed, isGone } = commands.device;
      const slot = timed && !isGone ? stampBefore(encoder, commands, id) : undefined;
      try {
        listExtent(call, args);
        original.apply(encoder, args);
      } finally {
        if (slot) stampAfter(encoder, slot);
      }
      const [from, to, size] = describe(...args);
      commands.work.push(id);
      cost.sampleCalls++;
      const ends = { src: from && resourceId(from), dst: resourceId(to) };
      emit("copy", time, { id, call, ...ends, size: Number(size), stack: stack(), end: now() });
    });
  }

  /** Each queue call that uploads, as [destination, bytes].
   * @type {Record<string, (...args: any[]) => [object, number]>} */
  const WRITES = {
    writeBuffer: (buffer, _at, data, offset = 0, count = undefined) => {
      const unit = data.BYTES_PER_ELEMENT ?? 1;
      return [buffer, count === undefined ? data.byteLength - offset * unit : count * unit];
    },
    writeTexture: (to, _data, _layout, extent) => [to.texture, regionBytes(to, extent)],
    copyExternalImageToTexture: (_image, to, extent) => [to.texture, regionBytes(to, extent)],
  };

  for (const [call, describe] of Object.entries(WRITES)) {
    wrap("GPUQueue", call, (queue, args, original) => {
      const time = now();
      listExtent(call, args);
      original.apply(queue, args);
      const [target, size] = describe(...args);
      log({
        event: "write",
        context,
        time,
        id: resourceId(target),
        call,
        size: Number(size),
        stack: stack(),
        end: now(),
      });
      usedGpu();
    });
  }

  // ---- Submits and waits ----

  wrap("GPUQueue", "submit", (queue, args, original) => {
    const time = now();
    finishDying();
    if (args.length) args[0] = asArray(args[0]);
    original.apply(queue, args);
    const device = devices.get(queue);
    const submit = { id: ++lastId.submit, untold: 0, ran: false };
    let passes = NONE;
    for (const buffer of args[0]) {
      const commands = commandsOf.get(buffer);
      if (!commands) continue;
      commandsOf.set(buffer, undefined);
      passes = passes === NONE ? commands.work : passes.concat(commands.work);
      for (const timing of commands.later) {
        timing.submit = submit;
        submit.untold++;
        commands.device.unread.push(timing);
      }
      for (const reading of commands.readings) {
        for (const timing of reading.timings) timing.submit = submit;
        submit.untold += reading.timings.length;
        read(commands.device, reading);
      }
    }
    log({
      event: "submit",
      context,
      time,
      id: submit.id,
      device: device?.id,
      passes,
      stack: stack(),
      end: now(),
    });
    if (device?.unread.length) withUnread.add(device);
    if (device && device.unread.length >= QUERIES / 4) readUnread(device);
    tidySoon(time);
    usedGpu();
    cost.sampleCalls++;
    nextSample(submit.id);
    if (scope.ort) watchOnnxruntime();
  });

  /** @param {string} type @param {string} method @param {string} event
   * @param {(self: any, args: any[]) => object} describe */
  function wrapWait(type, method, event, describe) {
    wrap(type, method, (self, args, original) => {
      const time = now();
      finishDying();
      const promise = original.apply(self, args);
      if (!(self instanceof api[type])) return promise;
      const fields = { after_submit: lastId.submit, ...describe(self, args), stack: stack() };
      if (microtasksLeft) tick.waited = true;
      const settled = (/** @type {true | undefined} */ failed) => () =>
        emit(event, time, { end: now(), ...fields, failed });
      return followed(promise, settled(undefined), settled(true));
    });
  }

  wrapWait("GPUBuffer", "mapAsync", "map", (buffer, [mode]) => ({
    id: resourceId(buffer),
    mode: mode & api.GPUMapMode.WRITE ? "write" : "read",
  }));
  wrapWait("GPUQueue", "onSubmittedWorkDone", "work_done", (queue) => ({ device: devices.get(queue)?.id }));

  // ---- onnxruntime ----

  /** @type {string | undefined} */
  let onnxruntimeVersion;
  /** @type {Function | undefined} */
  let ondataCopier;

  /** Notes the version of a global `ort`, and gives `tpext record` the kernel records that it hands to the page. */
  function watchOnnxruntime() {
    const version = scope.ort.env?.versions?.web;
    if (typeof version === "string" && version !== onnxruntimeVersion) {
      onnxruntimeVersion = version;
      emit("library", now(), { onnxruntime: version });
    }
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

  replace(Object.getPrototypeOf(performance), "measure", (self, args, original) => {
    const result = original.apply(self, args);
    const { name, startTime, duration } = result;
    if (!finishing) emit("measure", rounded(startTime), { end: rounded(startTime + duration), name });
    return result;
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
    logFrame();
    readAll();
    while (pending.size) await Promise.all(pending);
    stop(reason);
    return new Blob(kept, { type: "application/jsonl" });
  }

  /** @param {string} reason */
  function stop(reason) {
    for (const line of building) log(line);
    building.clear();
    if (withUnread.size || readingCount)
      note("lost_timestamps", "some GPU times were not read: the script exited first");
    flush();
    if (started || reason === "page") emit("stop", now(), { reason });
    stopped = true;
    flush();
  }

  /** @type {TpextRecorder["save"]} */
  async function save(name = "recording.jsonl", ...others) {
    const href = URL.createObjectURL(new Blob([await finish("page"), ...others]));
    if (!scope.__tpextSink) Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  if (scope.document) {
    if (scope.tpextRecorderOptions) addEventListener("beforeunload", flush);
  } else if (inWorker) {
    // A page often terminates a worker as soon as it hears from it.
    for (const method of ["postMessage", "close"]) {
      replace(scope, method, (self, args, original) => {
        flush();
        return original.apply(self, args);
      });
    }
  }

  /** @type {TpextRecorder} */
  const recorder = { phase, finish: () => finish("page"), save };
  scope.tpextRecorder = recorder;
  scope.__tpextDriver = { flush, stop, finish: () => finish("driver").then(() => {}) };
})();
