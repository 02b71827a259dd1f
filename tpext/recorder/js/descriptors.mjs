// Reads and amends what the page passes to WebGPU, without changing the page's objects.

/** A descriptor with some members replaced. The page's own object stays as it is, and its getters run on it.
 * @param {any} descriptor @param {Record<PropertyKey, any>} members */
export function amended(descriptor, members) {
  if (descriptor == null) return members;
  if (typeof descriptor !== "object") return descriptor; // for WebGPU to refuse
  if (Object.getPrototypeOf(descriptor) === Object.prototype) return { ...descriptor, ...members };
  return new Proxy(members, {
    get: (_, key) => (Object.hasOwn(members, key) ? members[key] : descriptor[key]),
    has: (_, key) => key in members || key in descriptor,
  });
}

/** WebGPU takes any iterable for a list, and an iterator can be read only once. @param {any} value */
export const asArray = (value) =>
  typeof value === "object" && !Array.isArray(value) && value?.[Symbol.iterator] ? [...value] : value;

/** @param {any} descriptor @param {string} member */
export function withArray(descriptor, member) {
  const given = descriptor?.[member];
  const array = asArray(given);
  return array === given ? descriptor : amended(descriptor, { [member]: array });
}

/** @param {{label?: string}} [object] */
export const labelOf = (object) => (object?.label ? `${object.label}` : undefined);
