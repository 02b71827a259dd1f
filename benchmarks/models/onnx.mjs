// Writes small ONNX models, as the bytes of their protobuf messages.

const TYPES = { float32: 1, int64: 7, float16: 10 };

/** Fields as [number, value]: an integer, text or bytes. */
function message(...fields) {
  const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
  return Buffer.concat(
    fields.flatMap(([number, value]) => {
      if (typeof value === "number") return [Buffer.from([...varint(number * 8), ...varint(value)])];
      const bytes = typeof value === "string" ? Buffer.from(value) : value;
      return [Buffer.from([...varint(number * 8 + 2), ...varint(bytes.length)]), bytes];
    }),
  );
}

const each = (number, values) => values.map((value) => [number, value]);

/** Small numbers of either sign, which are the same each time. Those of float16 are given as their bits. */
export function numbers(type, dims) {
  const values = new (type === "float16" ? Uint16Array : Float32Array)(dims.reduce((a, b) => a * b, 1));
  for (let i = 0, seed = values.length; i < values.length; i++) {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    values[i] = type === "float16" ? ((seed >>> 16) & 0x87ff) | 0x2000 : (seed / 2 ** 32 - 0.5) / 16;
  }
  return values;
}

export const weight = (name, type, dims) =>
  message(...each(1, dims), [2, TYPES[type]], [8, name], [9, Buffer.from(numbers(type, dims).buffer)]);

/** An input or output. A dimension is a number, or the name of one that varies. */
export function port(name, type, dims) {
  const shape = message(...dims.map((dim) => [1, message([typeof dim === "number" ? 1 : 2, dim])]));
  return message([1, name], [2, message([1, message([1, TYPES[type]], [2, shape])])]);
}

/** Attributes are integers, or lists of them. */
export function node(op, inputs, output, attributes = {}) {
  const written = Object.entries(attributes).map(([name, value]) =>
    Array.isArray(value)
      ? message([1, name], ...each(8, value), [20, 7])
      : message([1, name], [3, value], [20, 2]),
  );
  return message(...each(1, inputs), [2, output], [3, output], [4, op], ...each(5, written));
}

export function model({ nodes, weights, inputs, outputs }) {
  const parts = [
    ...each(1, nodes),
    [2, "model"],
    ...each(5, weights),
    ...each(11, inputs),
    ...each(12, outputs),
  ];
  return message([1, 9], [7, message(...parts)], [8, message([1, ""], [2, 17])]);
}
