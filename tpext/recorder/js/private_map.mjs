/** Like a WeakMap, but in a private field of each key. Keys that come and go by the thousand then cost the garbage
 * collector far less.
 * @template T @returns {{get(key: any): T | undefined, set(key: object, value: T | undefined): void}} */
export function privateMap() {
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
