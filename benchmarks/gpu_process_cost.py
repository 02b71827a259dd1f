"""What WebGPU's calls cost Chromium's GPU process, which a page's own clock does not see. Advice assumes these figures.

Usage: python benchmarks/gpu_process_cost.py [--software]
Each figure is the wait after many such calls, less the wait after none, for one call.
"""

import asyncio
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from playwright.async_api import async_playwright

from tpext.recorder import browser
from tpext.recorder.serve import reachable

SCRIPT = """async () => {
  const device = await (await navigator.gpu.requestAdapter()).requestDevice(), {queue} = device;
  const code = `@group(0) @binding(0) var<uniform> u: vec4f; @vertex fn vs() -> @builtin(position) vec4f { return u; }
    @fragment fn fs() -> @location(0) vec4f { return vec4f(1); }`;
  const build = (module) => device.createRenderPipeline(
    {layout: "auto", vertex: {module}, fragment: {module, targets: [{format: "rgba8unorm"}]}});
  const module = device.createShaderModule({code}), pipeline = build(module), layout = pipeline.getBindGroupLayout(0);
  const texture = (size) => device.createTexture({format: "rgba8unorm", size: [size, size], usage: 16});
  const buffer = device.createBuffer({size: 16 << 20, usage: 72}), data = new Uint8Array(16 << 20);
  const bind = (i) => device.createBindGroup(
    {layout, entries: [{binding: 0, resource: {buffer, offset: 256 * i, size: 64}}]});
  const groups = Array.from({length: 5000}, (_, i) => bind(i)), view = texture(4).createView();
  const draw = (pass) => { pass.setPipeline(pipeline); for (const g of groups) pass.setBindGroup(0, g), pass.draw(0); };
  const bundler = device.createRenderBundleEncoder({colorFormats: ["rgba8unorm"]});
  draw(bundler);
  const bundles = [bundler.finish()];
  const paint = (work) => {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginRenderPass({colorAttachments: [{view, loadOp: "clear", storeOp: "store"}]});
    work(pass), pass.end(), queue.submit([encoder.finish()]);
  };
  const times = (count, call) => [count, () => { for (let i = 0; i < count; i++) call(i); }];
  const cases = {
    "nothing": [1, () => {}],
    "bind group": times(1000, bind),
    "small write": times(1000, (i) => queue.writeBuffer(buffer, 256 * i, data, 0, 64)),
    "megabyte": [16.8, () => queue.writeBuffer(buffer, 0, data)],
    "buffer": times(500, () => device.createBuffer({size: 256, usage: 64}).destroy()),
    "texture": times(10, () => texture(1024).destroy()),
    "shader module": times(20, () => device.createShaderModule({code})),
    "pipeline": times(20, () => build(module)),
    "draw": [5000, () => paint(draw)],
    "draw in a bundle": [5000, () => paint((pass) => pass.executeBundles(bundles))],
  };
  const lines = [];
  let idle = 0;
  for (const [name, [count, work]] of Object.entries(cases)) {
    const own = [], waits = [];
    for (let round = 0; round < 17; round++) {
      const start = performance.now();
      work();
      const called = performance.now();
      paint(() => {});
      await queue.onSubmittedWorkDone();
      own.push(called - start), waits.push(performance.now() - called);
    }
    const each = (list, less) => (1000 * (list.sort((a, b) => a - b)[4] - less) / count).toFixed(2).padStart(9);
    lines.push(`${name.padEnd(18)}${each(own, 0)}${each(waits, idle)}`);
    idle ||= waits[4];
  }
  return lines.join("\\n");
}"""


async def main() -> None:
    async with async_playwright() as playwright:
        chromium = await browser.launch(playwright, None, headed=False, software="--software" in sys.argv, flags=())
        await browser.warm_up(chromium)
        page = await chromium.new_page()
        with reachable(str(Path(__file__).with_name("webgpu"))) as url:
            await page.goto(url.removesuffix("index.html").rstrip("/") + "/mistakes.mjs")
            print(f"{'us a call':18}{'page':>9}{'after':>9}\n{await page.evaluate(SCRIPT)}")


if __name__ == "__main__":
    asyncio.run(main())
