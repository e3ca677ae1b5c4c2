// Between typed arrays and DLPack's tensors.
import { TaperError } from "./instance.js";

/** @typedef {import("./common.js").DType} DType */
/** @typedef {import("./common.js").Tensor} Tensor */
/** @typedef {import("./instance.js").Instance} Instance */

// A DLTensor has its data at 0, its device at 4, its rank at 12, its type at 16 and its shape at 20.
export const TENSOR_BYTES = 40;

/**
 * DLPack's code, the bits, and the array.
 * @type {Record<DType, [number, number, any]>}
 */
const DTYPES = {
  bool: [6, 8, Uint8Array],
  uint8: [1, 8, Uint8Array],
  int8: [0, 8, Int8Array],
  uint16: [1, 16, Uint16Array],
  int16: [0, 16, Int16Array],
  uint32: [1, 32, Uint32Array],
  int32: [0, 32, Int32Array],
  int64: [0, 64, BigInt64Array],
  float16: [2, 16, Uint16Array],
  bfloat16: [4, 16, Uint16Array],
  float32: [2, 32, Float32Array],
  float64: [2, 64, Float64Array],
  complex64: [5, 64, Float32Array],
  complex128: [5, 128, Float64Array],
  float8_e4m3fn: [10, 8, Uint8Array],
  float8_e4m3fnuz: [11, 8, Uint8Array],
  float8_e5m2: [12, 8, Uint8Array],
  float8_e5m2fnuz: [13, 8, Uint8Array],
  float8_e8m0fnu: [14, 8, Uint8Array],
};

/** @param {Instance} instance @param {number} address of a DLDataType */
export function dtypeAt(instance, address) {
  const [code, bits] = new Uint8Array(instance.buffer, address, 2);
  const found = Object.entries(DTYPES).find(([, row]) => row[0] === code && row[1] === bits);
  return found ? /** @type {DType} */ (found[0]) : null;
}

/** @param {readonly (number | null)[]} shape */
const product = (shape) => shape.reduce((/** @type {number} */ count, size) => count * (size ?? 1), 1);

/**
 * @param {import("./common.js").Port} port
 * @param {any} input
 * @returns {Tensor}
 */
export function tensorFor(port, input) {
  const dtype = /** @type {DType} */ (port.dtype);
  const [, bits, Typed] = DTYPES[dtype];
  const refuse = (/** @type {string} */ why) => new TaperError(`input '${port.name}' ${why}`);
  if (input == null) throw refuse("is missing");
  if (input.dtype && input.dtype !== dtype) throw refuse(`is ${input.dtype}, but the model takes ${dtype}`);
  let data = typeof input === "object" ? input.data ?? input : [input];
  if (Array.isArray(data) && (!dtype.includes("float") || bits >= 32)) {
    const isFloat = /float|complex/.test(dtype);
    const plain = data;
    data = new Typed(plain.length);
    for (const [at, element] of plain.entries()) {
      const isNumber = /number|bigint|boolean/.test(typeof element) && (isFloat || Number.isInteger(Number(element)));
      if (isNumber) data[at] = dtype === "int64" ? BigInt(element) : Number(element);
      if (!isNumber || (!isFloat && data[at] != element) || (dtype === "bool" && element > 1))
        throw refuse(`has the element ${element}, which is no ${dtype}`);
    }
  }
  // By its tag, which also holds for an array of another frame.
  const kind = data[Symbol.toStringTag]?.replace("Clamped", "");
  if (kind !== Typed.name) throw refuse(`is ${dtype}, and needs a ${Typed.name}`);
  const count = (8 * data.byteLength) / bits;
  let shape = input.shape;
  if (!shape) {
    if (port.shape.filter((size) => size === null).length > 1)
      throw refuse("has several sizes that vary: give it as { data, shape }");
    shape = port.shape.map((size) => size ?? count / product(port.shape));
  }
  shape = [...shape];
  if (!shape.every((/** @type {number} */ size) => Number.isSafeInteger(size) && size >= 0) || product(shape) !== count)
    throw refuse(`has ${count} elements, which do not fill [${(input.shape ?? port.shape).map((/** @type {unknown} */ size) => size ?? "_").join(", ")}]`);
  return { data, shape, dtype };
}

/** @param {Instance} instance @param {Tensor} tensor @param {number} address of zeros */
export function putTensor(instance, { data, shape, dtype }, address) {
  const [code, bits] = DTYPES[dtype];
  const words = [instance.put(data), 1, 0, shape.length, code | (bits << 8) | (1 << 16)];
  words.push(instance.put(BigInt64Array.from(shape, BigInt)));
  new Uint32Array(instance.buffer, address).set(words);
}

/**
 * Copies a DLManagedTensor out, and frees it.
 * @param {Instance} instance
 * @param {number} address
 */
export function takeTensor(instance, address) {
  const dtype = /** @type {DType} */ (dtypeAt(instance, address + 16));
  const shape = instance.sizesAt(instance.wordAt(address + 20), instance.wordAt(address + 12));
  const [, bits, Typed] = DTYPES[dtype];
  const bytes = new Uint8Array(instance.buffer, instance.wordAt(address), (product(shape) * bits) / 8).slice();
  instance.call("taper_tensor_free", address);
  return /** @type {Tensor} */ ({ data: new Typed(bytes.buffer), shape, dtype });
}
