// Shaders, pipelines and bindings, which tell what a pass may write.

import { labelOf } from "./descriptors.mjs";
import { api, now } from "./environment.mjs";
import { context, emit, lastId, log } from "./log.mjs";
import { privateMap } from "./private_map.mjs";
import { resourceId, viewedTextures } from "./resources.mjs";
import { stack } from "./stacks.mjs";
import { isTallied, logHot, sampledStack, tally } from "./tallies.mjs";
import { followed, observe, wrap } from "./wrap.mjs";

/** @type {WeakMap<GPUShaderModule, string>} */
const shaderCode = new WeakMap();
/** By their WGSL, which is written once. @type {Map<string, number>} */
const shaderIds = new Map();
/** The bindings that can be written, by layout. @type {WeakMap<object, Set<number>>} */
const writableBindings = new WeakMap();
/** @type {WeakMap<GPUPipelineLayout, GPUBindGroupLayout[]>} */
const groupLayouts = new WeakMap();
/** @type {WeakMap<object, {id: number, writable: (Set<number> | undefined)[]}>} */
export const pipelines = new WeakMap();
/**
 * `held` keeps the resources from being reported as collected while the group keeps their memory.
 * @type {ReturnType<typeof privateMap<{reads: number[], writes: number[], held: object[]}>>}
 */
export const bindGroups = privateMap();

const MOST_KEYS = 65536;
/** Of the bind groups and pipelines made so far. @type {Set<number | string>} */
const madeKeys = new Set();

/** 1 if an object with this key was made before, else 0. @param {number | string} key */
function madeBefore(key) {
  if (madeKeys.has(key)) return 1;
  if (madeKeys.size >= MOST_KEYS) madeKeys.clear();
  madeKeys.add(key);
  return 0;
}

/** @param {number} hash @param {any} value */
const mixedIn = (hash, value) => Math.imul(hash ^ (hash >>> 15) ^ value, 0x2c1b3c6d) + 1;

/** Whether a pipeline with these shaders, and the same state and constants, was built before.
 * @param {any} descriptor @param {string} shaders */
function builtBefore(descriptor, shaders) {
  try {
    const state = JSON.stringify(descriptor, (key, value) =>
      ["label", "layout", "module"].includes(key) ? undefined : value,
    );
    return madeBefore(`${shaders} ${state}`);
  } catch {
    return 0; // the page's descriptor holds more than WebGPU reads, such as a circle
  }
}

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
    if (!/\bvar\s*<\s*storage\s*,\s*read_write|\btexture_storage_\w+\s*<[^>]*write/.test(statement)) continue;
    const group = /@group\s*\(\s*(\d+)[iu]?\s*\)/.exec(statement);
    const binding = /@binding\s*\(\s*(\d+)[iu]?\s*\)/.exec(statement);
    if (!group || !binding) return [];
    groups[Number(group[1])]?.add(Number(binding[1]));
  }
  return groups;
}

/** The lines of async builds that have not settled. @type {Set<any>} */
export const building = new Set();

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
  const again = builtBefore(descriptor, `${stages.map((stage) => shaderIds.get(stage.code))}`);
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
    again,
    stack: stack(again ? "again" : id),
  };
  building.add(line);
  return (/** @type {object | undefined} */ pipeline, end = now()) => {
    if (pipeline) pipelines.set(pipeline, { id, writable });
    if (building.delete(line)) log({ ...line, end, failed: pipeline ? undefined : true });
    return line;
  };
}

observe("GPUDevice", "createShaderModule", (_gpu, [{ code }], module, time) => {
  const end = now();
  const wgsl = `${code}`;
  shaderCode.set(module, wgsl);
  if (shaderIds.has(wgsl))
    return emit("shader", time, { end, id: shaderIds.get(wgsl), again: 1, stack: stack() });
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
    const end = now();
    beginPipeline(descriptor, kind, time, false)(pipeline, end);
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
    const end = now();
    const writable = writableBindings.get(layout);
    const ids = [];
    let hash = 0;
    /** @type {{reads: number[], writes: number[], held: object[]}} */
    const uses = { reads: [], writes: [], held: [] };
    for (const { binding, resource } of entries) {
      if (resource instanceof api.GPUSampler) continue;
      const object = resource.buffer ?? resource;
      const written = writable ? writable.has(binding) : isStorage(object);
      const id = resourceId(object);
      (written ? uses.writes : uses.reads).push(id);
      ids.push(id);
      hash = mixedIn(mixedIn(hash, binding), id);
      if (object !== resource) hash = mixedIn(mixedIn(hash, resource.offset), resource.size);
      uses.held.push(object);
    }
    bindGroups.set(group, uses);
    const again = madeBefore(hash >> 1);
    const isHot = isTallied();
    const site = again ? sampledStack("bind") : undefined;
    if (!isHot) return logHot({ event: "bind", context, time, end, ids, again, stack: site });
    const line = tally("bind", time, end, site);
    line.again = (line.again ?? 0) + again;
    line.ids.push(...ids);
  },
  "entries",
);
