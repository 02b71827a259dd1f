// How many bytes a texture, or a region of one, holds.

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
export function textureBytes(texture) {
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

/** The bytes of a region of a texture, or of one aspect of it. @param {GPUTexelCopyTextureInfo} side @param {any} extent */
export function regionBytes({ texture: { format }, aspect }, extent) {
  const [width, height = 1, layers = 1] = Array.isArray(extent)
    ? extent
    : [extent.width, extent.height, extent.depthOrArrayLayers];
  const part =
    aspect === "stencil-only" ? "stencil8" : aspect === "depth-only" ? format.split("-")[0] : format;
  const [blockWidth, blockHeight, blockBytes] = texelBlock(part);
  return Math.ceil(width / blockWidth) * Math.ceil(height / blockHeight) * layers * blockBytes;
}
