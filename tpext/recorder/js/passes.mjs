// Passes and render bundles, with their draws and dispatches, and debug groups.

import { amended, asArray, labelOf, withArray } from "./descriptors.mjs";
import { commandsOf, NONE } from "./encoders.mjs";
import { now } from "./environment.mjs";
import { context, cost, emit, lastId, log } from "./log.mjs";
import { bindGroups, pipelines } from "./pipelines.mjs";
import { privateMap } from "./private_map.mjs";
import { resourceId } from "./resources.mjs";
import { stack } from "./stacks.mjs";
import { endHotRow } from "./tallies.mjs";
import { borrowTiming, stampAfter, stampBefore, takeSlot } from "./timing.mjs";
import { observe, wrap } from "./wrap.mjs";

/** @import { Commands, Group } from "./timing.mjs" */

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

for (const name of ["Compute", "Render"]) {
  const kind = name.toLowerCase();
  wrap("GPUCommandEncoder", `begin${name}Pass`, (encoder, args, original) => {
    const commands = commandsOf.get(encoder);
    if (!commands) return original.apply(encoder, args);
    const time = now();
    const id = ++lastId.work;
    endHotRow();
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
    pass.line.bundled = (pass.line.bundled ?? 0) + (contents?.calls ?? 0);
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
