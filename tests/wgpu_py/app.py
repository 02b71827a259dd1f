"""A program that knows nothing of tpext. Each step uploads, computes twice, draws, and reads back."""

import array
import asyncio
import sys

import wgpu

COMPUTE = """@group(0) @binding(0) var<storage, read> source: array<f32>;
@group(0) @binding(1) var<storage, read_write> result: array<f32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
  var v = source[id.x]; for (var k = 0; k < ROUNDS; k++) { v = sin(v) + 0.1; } result[id.x] = v; }"""
DRAW = """@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
  return vec4f(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, 0, 1); }
@fragment fn paint() -> @location(0) vec4f { return vec4f(1); }"""
COUNT, STEPS = 16384, int(sys.argv[1])

device = wgpu.gpu.request_adapter_sync().request_device_sync()
buffers = [device.create_buffer(size=4 * COUNT, usage="STORAGE|COPY_SRC|COPY_DST", label=name) for name in "abc"]
readable = device.create_buffer(size=16, usage="MAP_READ|COPY_DST")
picture = device.create_texture(size=(32, 32, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC")
shader = device.create_shader_module(code=DRAW)
painter = device.create_render_pipeline(
    layout="auto", vertex={"module": shader}, fragment={"module": shader, "targets": [{"format": "rgba8unorm"}]}
)
kept = []


def kernel(label, rounds, *bound):
    module = device.create_shader_module(code=COMPUTE.replace("ROUNDS", str(rounds)))
    pipeline = device.create_compute_pipeline(label=label, layout="auto", compute={"module": module})  # builds
    entries = [wgpu.BindGroupEntry(binding=place, resource=buffer) for place, buffer in enumerate(bound)]
    return pipeline, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)


kernels = [kernel("light", 10, *buffers[:2]), kernel("heavy", 400, *buffers[1:])]


async def step():
    kept.append(device.create_buffer(size=1 << 20, usage="STORAGE"))  # leaks
    device.queue.write_buffer(buffers[0], 0, array.array("f", [0.5]) * COUNT)
    encoder = device.create_command_encoder()
    for pipeline, group in kernels:
        compute = encoder.begin_compute_pass()  # computes
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, group)
        compute.dispatch_workgroups(COUNT // 64)
        compute.end()
    target = {"view": picture.create_view(), "load_op": "clear", "store_op": "store"}
    render = encoder.begin_render_pass(label="paint", color_attachments=[target])
    render.set_pipeline(painter)
    render.draw(3)
    render.end()
    encoder.copy_buffer_to_buffer(buffers[2], 0, readable, 0, 16)
    device.queue.submit([encoder.finish()])
    await readable.map_async("READ")  # waits
    value = readable.read_mapped().cast("f")[0]
    readable.unmap()
    return value


async def main():
    return [await step() for _ in range(STEPS)]


values = asyncio.run(main())
pixels = device.queue.read_texture({"texture": picture}, {"bytes_per_row": 128}, (32, 32, 1))  # reads
print(f"{values[-1]:.3f}", pixels[0])
