// The test moves this file to node_modules.
export function allocate(device, size) {
  return device.createBuffer({ size, usage: GPUBufferUsage.STORAGE });
}
