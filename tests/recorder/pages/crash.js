// One step of compute.js, then out of memory.
import { run as compute } from "./compute.js";

export async function run() {
  await compute(1);
  await new Promise((resolve) => setTimeout(resolve, 300));
  for (const hoard = []; ; ) hoard.push(new Array(1 << 20).fill(0.5));
}
