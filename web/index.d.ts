import type { CommonModel, CommonOptions, Input, Source, Tensor } from "./common.js";

export type { DType, Element, Elements, Input, Port, Source, Tensor, TypedArray } from "./common.js";
export { TaperError } from "./common.js";

export interface LoadOptions extends CommonOptions {
  /** By default one for each CPU, up to 8. A page that is not cross-origin isolated always gets one. */
  threads?: number;
  /** These three are as the options of `taper run`. */
  int8?: boolean;
  exact?: boolean;
  maxMemory?: number;
}

export interface GenerateOptions {
  maxTokens?: number;
  stopIds?: Iterable<number | bigint>;
  /** 0, the default, takes the likeliest id. */
  temperature?: number;
  topK?: number;
  topP?: number;
  seed?: number | bigint;
  /** The model's inputs other than the ids and their positions. */
  inputs?: Readonly<Record<string, Input>>;
  /** The most ids of a prompt that go into one call. */
  piece?: number;
  promptProgram?: string;
  /** Gets each id as it is chosen. Returning false ends the generation. */
  onId?: (id: number) => boolean | void;
}

export interface Model extends CommonModel {
  /** The inputs that the model was exported with. */
  sampleInputs(): Tensor[];

  /** One of the archive's `extra_files`. */
  extraFile(name: string): Uint8Array;

  /** Gives the ids that continue the prompt. A later call goes on from there, until reset(). */
  generate(prompt: Iterable<number | bigint>, options?: GenerateOptions): number[];
}

/** Loads a .pt2 file. Each model has a WebAssembly memory of its own. */
export function load(source: Source, options?: LoadOptions): Promise<Model>;
