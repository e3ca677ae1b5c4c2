// The whole runtime, which loads .pt2 files. index.d.ts describes it.
import { download, isNode, nodeModule } from "./download.js";
import { Instance, TaperError } from "./instance.js";
import { Model } from "./model.js";
import { TENSOR_BYTES, dtypeAt, putTensor, takeTensor, tensorFor } from "./tensors.js";

export { TaperError };

/** @typedef {import("./index.js").Model} PublicModel */
/** @typedef {import("./wasm/factory.js").Emscripten} Emscripten */

const DEFAULT_THREADS = 8;
const MOST_THREADS = 64;

// Workers would keep the memory of a model that was dropped without free().
const forgotten = new FinalizationRegistry((/** @type {() => void} */ end) => end());

/** @param {number | undefined} wanted */
async function countThreads(wanted) {
  if (wanted !== undefined && !(Number.isInteger(wanted) && wanted >= 1 && wanted <= MOST_THREADS))
    throw new TypeError(`threads must be from 1 to ${MOST_THREADS}`);
  if (!isNode && !globalThis.crossOriginIsolated) return 1;
  const cpus = isNode ? (await nodeModule("os")).availableParallelism() : navigator.hardwareConcurrency;
  return wanted ?? Math.min(cpus, DEFAULT_THREADS);
}

/** @param {number} threads */
async function instantiate(threads) {
  const factory = await (threads > 1 ? import("./wasm/threaded.js") : import("./wasm/single.js"));
  return factory.default({ workers: threads - 1 });
}

/** @param {Instance} instance @param {number} model @param {"input" | "output"} side */
function portsOf(instance, model, side) {
  return Array.from({ length: instance.call(`taper_model_${side}_count`, model) }, (_, at) => {
    const port = instance.call(`taper_model_${side}`, model, at);
    const sizes = instance.sizesAt(instance.wordAt(port + 16), instance.wordAt(port + 12));
    return {
      name: instance.textAt(instance.wordAt(port)),
      path: instance.textAt(instance.wordAt(port + 4)),
      dtype: dtypeAt(instance, port + 8),
      shape: sizes.map((size) => (size < 0 ? null : size)),
      written: instance.wordAt(port + 20) !== 0,
    };
  });
}

/**
 * Calls `body` with a TaperOptions, and a function that sets one of them unless it is undefined.
 * @template T
 * @param {Instance} instance
 * @param {(options: number, set: (name: string, ...values: any[]) => void) => T} body
 */
function withOptions(instance, body) {
  return instance.scope(() => {
    const options = instance.make("options_create");
    const number = (/** @type {any} */ value) => (typeof value === "string" ? instance.put(value) : value);
    try {
      return body(options, (name, ...values) => {
        if (values[0] !== undefined) instance.check(`options_set_${name}`, options, ...values.map(number));
      });
    } finally {
      if (!instance.isFreed) instance.call("taper_options_free", options);
    }
  });
}

/** @param {number | bigint | undefined} number */
const wide = (number) => (number === undefined || number === Infinity ? undefined : BigInt(number));

/** @implements {PublicModel} */
class LoadedModel extends Model {
  #module;
  #model;

  /** @param {WeakRef<Emscripten>} module @param {Instance} instance @param {number} model @param {number} session @param {number} threads */
  constructor(module, instance, model, session, threads) {
    /** @type {Map<string, LoadedModel>} */
    const others = new Map();
    const program = (/** @type {string} */ name) => {
      const sibling = (/** @type {string} */ kind, /** @type {number} */ own) =>
        instance.scope(() => instance.make(`${kind}_program`, own, instance.put(name)));
      if (!others.has(name)) {
        const other = sibling("session", session);
        others.set(name, new LoadedModel(module, instance, sibling("model", model), other, threads));
      }
      return others.get(name);
    };
    const ports = { inputs: portsOf(instance, model, "input"), outputs: portsOf(instance, model, "output") };
    super(instance, session, ports, program, threads);
    this.#module = module;
    this.#model = model;
  }

  sampleInputs() {
    const instance = this._instance;
    return instance.scope(() => {
      const places = instance.lend(4 * this.inputs.length);
      instance.check("model_sample_inputs", this.#model, places, this.inputs.length);
      return this.inputs.map((_, at) => takeTensor(instance, instance.wordAt(places + 4 * at)));
    });
  }

  /** @param {string} name */
  extraFile(name) {
    const instance = this._instance;
    const contents = instance.scope(() => instance.make("model_extra_file", this.#model, instance.put(name)));
    return /** @type {Uint8Array} */ (takeTensor(instance, contents).data);
  }

  /** @param {Iterable<number | bigint>} prompt @param {import("./index.js").GenerateOptions} given */
  generate(prompt, given = {}) {
    const instance = this._instance;
    /** @param {Iterable<number | bigint>} ids */
    const putIds = (ids) => {
      const array = BigInt64Array.from([...ids], BigInt);
      return [instance.put(array), array.length];
    };
    /** @type {number[]} */
    const chosen = [];
    /** @type {unknown[]} */
    const thrown = [];
    const onId = (/** @type {bigint} */ id) => {
      chosen.push(Number(id));
      try {
        return given.onId?.(Number(id)) === false ? 0 : 1;
      } catch (error) {
        thrown.push(error); // it must not pass through C
        return 0;
      }
    };
    withOptions(instance, (options, set) => {
      set("max_tokens", wide(given.maxTokens));
      set("stop_ids", ...putIds(given.stopIds ?? []));
      set("sampling", given.temperature ?? 0, BigInt(given.topK ?? 0), given.topP ?? 1);
      set("seed", wide(given.seed));
      set("piece", wide(given.piece));
      set("prompt_program", given.promptProgram);
      for (const [name, input] of Object.entries(given.inputs ?? {})) {
        const port = this.inputs.find((own) => own.name === name);
        if (!port) throw new TaperError(`there is no input '${name}'`);
        const tensor = instance.lend(TENSOR_BYTES);
        putTensor(instance, tensorFor(port, input), tensor);
        set("input", name, tensor);
      }
      const module = /** @type {Emscripten} */ (this.#module.deref());
      const callback = module.addFunction(onId, "ijp");
      try {
        instance.check("session_generate", this._session, ...putIds(prompt), options, callback, 0);
      } finally {
        module.removeFunction(callback);
      }
    });
    if (thrown.length > 0) throw thrown[0];
    return chosen;
  }
}

/** @param {Emscripten} module */
function wrap(module) {
  const end = () => module.PThread?.terminateAllThreads();
  const instance = new Instance((name) => /** @type {any} */ (module[`_${name}`]), module.wasmMemory, end);
  forgotten.register(instance, end);
  return instance;
}

/** @type {typeof import("./index.js").load} */
export async function load(source, given = {}) {
  const threads = await countThreads(given.threads);
  const starting = instantiate(threads);
  const [pieces] = await Promise.all([download(source, given), starting]).catch(async (error) => {
    (await starting).PThread?.terminateAllThreads();
    throw error;
  });
  const module = await starting;
  const instance = wrap(module);
  const names = [given.program ?? []].flat();
  try {
    return withOptions(instance, (options, set) => {
      set("program", names[0]);
      set("int8", given.int8);
      set("exact", given.exact);
      set("max_memory", wide(given.maxMemory));
      set("threads", threads);
      set("seed", wide(given.seed));
      const model = instance.make("model_load_bytes", ...instance.keep(pieces.splice(0)), options);
      const list = instance.put(Uint32Array.from(names, (name) => instance.put(name)));
      const session = names.length > 0
        ? instance.make("session_create_for_programs", model, list, names.length, options)
        : instance.make("session_create", model, options);
      return new LoadedModel(new WeakRef(module), instance, model, session, threads);
    });
  } catch (error) {
    instance.free();
    throw error;
  }
}
