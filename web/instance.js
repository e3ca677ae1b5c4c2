// Calls taper's C API in a WebAssembly instance.

export class TaperError extends Error {
  name = "TaperError";

  /** @param {string} message @param {import("./common.js").TaperError["code"]} code */
  constructor(message, code = "refused") {
    super(message);
    this.code = code;
  }
}

/** @typedef {(...numbers: (number | bigint)[]) => number} Export */

export class Instance {
  /** @type {((name: string) => Export) | undefined} */
  #exports;
  /** @type {WebAssembly.Memory | undefined} */
  #memory;
  #end;
  /** @type {number[]} */
  #lent = [];

  /** @param {(name: string) => Export} exports @param {WebAssembly.Memory} memory @param {() => void} [end] */
  constructor(exports, memory, end) {
    this.#exports = exports;
    this.#memory = memory;
    this.#end = end;
  }

  free() {
    this.#end?.();
    this.#exports = this.#memory = this.#end = undefined;
  }

  get isFreed() {
    return !this.#memory;
  }

  /** Any call may replace it with a larger one. */
  get buffer() {
    if (!this.#memory) throw new TaperError("the model has been freed");
    return this.#memory.buffer;
  }

  get view() {
    return new DataView(this.buffer);
  }

  /** @param {string} name @param {(number | bigint)[]} numbers */
  call(name, ...numbers) {
    if (!this.#exports) throw new TaperError("the model has been freed");
    try {
      return this.#exports(name)(...numbers) >>> 0;
    } catch (error) {
      this.free(); // after a trap, nothing in its memory can be trusted
      throw error;
    }
  }

  /**
   * For a function that gives a TaperStatus.
   * @param {string} name
   * @param {(number | bigint)[]} numbers
   */
  check(name, ...numbers) {
    const status = this.call(`taper_${name}`, ...numbers);
    if (status === 0) return;
    const code = status === 3 ? "out_of_memory" : status === 5 ? "cache_full" : "refused";
    throw new TaperError(this.textAt(this.call("taper_last_error")), code);
  }

  /**
   * For one whose last argument gets a pointer.
   * @param {string} name
   * @param {(number | bigint)[]} numbers
   */
  make(name, ...numbers) {
    const place = this.lend(4);
    this.check(name, ...numbers, place);
    return this.wordAt(place);
  }

  /** @param {number} bytes */
  allocate(bytes) {
    const address = bytes < 2 ** 31 - 64 ? this.call("malloc", bytes + 64) : 0;
    if (address === 0) throw new TaperError(`out of memory for ${bytes} bytes`, "out_of_memory");
    return address;
  }

  /**
   * Zeros that last until the scope ends.
   * @param {number} bytes
   */
  lend(bytes) {
    const address = this.allocate(bytes);
    this.#lent.push(address);
    new Uint8Array(this.buffer, address, bytes).fill(0);
    return address;
  }

  /** @template T @param {() => T} body */
  scope(body) {
    const first = this.#lent.length;
    try {
      return body();
    } finally {
      for (const address of this.#lent.splice(first)) if (this.#memory) this.call("free", address);
    }
  }

  /**
   * Copies a file in for good, aligned as weights want it.
   * @param {Uint8Array[]} pieces
   */
  keep(pieces) {
    const size = pieces.reduce((sum, piece) => sum + piece.length, 0);
    const start = Math.ceil(this.allocate(size) / 64) * 64;
    let address = start;
    for (const piece of pieces) {
      new Uint8Array(this.buffer).set(piece, address);
      address += piece.length;
    }
    return [start, size];
  }

  /**
   * Lends a copy, with a zero after it.
   * @param {ArrayBufferView | string} data
   */
  put(data) {
    if (typeof data === "string") data = new TextEncoder().encode(data);
    const address = this.lend(data.byteLength + 1);
    new Uint8Array(this.buffer).set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), address);
    return address;
  }

  /** @param {number} address */
  wordAt(address) {
    return this.view.getUint32(address, true);
  }

  /** @param {number} address @param {number} count */
  sizesAt(address, count) {
    return Array.from(new BigInt64Array(this.buffer, count && address, count), Number);
  }

  /** @param {number} address */
  textAt(address) {
    const bytes = new Uint8Array(this.buffer, address);
    return new TextDecoder().decode(bytes.slice(0, bytes.indexOf(0)));
  }
}
