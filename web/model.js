// A loaded model, as the runtime and a compiled model both have it.
import { TaperError } from "./instance.js";
import { TENSOR_BYTES, putTensor, takeTensor, tensorFor } from "./tensors.js";

/** @typedef {import("./common.js").Port} Port */
/** @typedef {import("./common.js").CommonModel} CommonModel */

/** @implements {CommonModel} */
export class Model {
  /**
   * @param {import("./instance.js").Instance} instance
   * @param {number} session
   * @param {{ inputs: Port[], outputs: Port[] }} ports
   * @param {(name: string) => any} program
   */
  constructor(instance, session, { inputs, outputs }, program, threads = 1) {
    this.inputs = inputs;
    this.outputs = outputs;
    this.threads = threads;
    this.program = program;
    /** @protected */
    this._instance = instance;
    /** @protected */
    this._session = session;
  }

  /** @param {Parameters<CommonModel["run"]>[0]} inputs */
  run(inputs = []) {
    const { _instance: instance, inputs: ports, outputs } = this;
    const names = ports.map((port) => port.name);
    if (typeof inputs !== "object" || ArrayBuffer.isView(inputs))
      throw new TypeError(`run() takes an array of inputs, or an object with ${names.join(", ")}`);
    const named = new Map(Object.entries(inputs).map(([key, input]) => [Array.isArray(inputs) ? names[+key] ?? key : key, input]));
    for (const name of named.keys())
      if (!names.includes(name)) throw new TaperError(`there is no input '${name}': the model takes ${names.join(", ")}`);
    const tensors = ports.map((port) => tensorFor(port, named.get(port.name)));
    return instance.scope(() => {
      const given = instance.lend(TENSOR_BYTES * ports.length);
      const results = instance.lend(4 * outputs.length);
      tensors.forEach((tensor, at) => putTensor(instance, tensor, given + TENSOR_BYTES * at));
      instance.check("session_run", this._session, given, ports.length, results, outputs.length);
      ports.forEach((port, at) => {
        if (!port.written) return;
        const { buffer, byteOffset, byteLength } = tensors[at].data;
        const written = new Uint8Array(instance.buffer, instance.wordAt(given + TENSOR_BYTES * at), byteLength);
        new Uint8Array(buffer, byteOffset, byteLength).set(written);
      });
      return outputs.map((port, at) => port.dtype && takeTensor(instance, instance.wordAt(results + 4 * at)));
    });
  }

  reset() {
    this._instance.check("session_reset", this._session);
  }

  free() {
    this._instance.free();
  }
}
