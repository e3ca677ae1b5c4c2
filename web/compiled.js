// Opens a compiled model. src/device/runner/web.cpp is its other half.
import { download } from "./download.js";
import { Instance, TaperError } from "./instance.js";
import { Model } from "./model.js";

export { TaperError };

/**
 * @param {URL} code
 * @param {{ name: string, inputs: import("./common.js").Port[], outputs: import("./common.js").Port[] }[]} programs
 * @param {import("./common.js").Source} weights
 * @param {import("./common.js").CommonOptions} options
 */
export async function open(code, programs, weights, options = {}) {
  const [binary, pieces] = await Promise.all([download(code), download(weights, options)]);
  const env = { emscripten_notify_memory_growth() {} };
  /** @type {any} */
  const { exports } = (await WebAssembly.instantiate(await new Blob(binary).arrayBuffer(), { env })).instance;
  exports._initialize();
  const instance = new Instance((name) => exports[name], exports.memory);
  instance.check("open", ...instance.keep(pieces), BigInt(options.seed ?? 0));
  /** @param {string} name @returns {Model} */
  const program = (name) => {
    const at = programs.findIndex((own) => own.name === name);
    if (at < 0) throw new TaperError(`the program must be one of ${programs.map((own) => own.name).join(", ")}`);
    return new Model(instance, at, programs[at], program);
  };
  return program([options.program].flat()[0] ?? (programs.length === 1 ? programs[0].name : "model"));
}
