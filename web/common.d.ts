// What the runtime and a compiled model both offer.

export type DType =
  | "bool" | "uint8" | "int8" | "uint16" | "int16" | "uint32" | "int32" | "int64"
  | "float16" | "bfloat16" | "float32" | "float64" | "complex64" | "complex128"
  | "float8_e4m3fn" | "float8_e4m3fnuz" | "float8_e5m2" | "float8_e5m2fnuz" | "float8_e8m0fnu";

/** A float of 16 or 8 bits is an unsigned integer of its width, a bool is a byte, and a complex number is two reals. */
export type TypedArray =
  | Uint8Array | Int8Array | Uint16Array | Int16Array | Uint32Array | Int32Array | BigInt64Array
  | Float32Array | Float64Array;

/** Contiguous, with the last dimension innermost. */
export interface Tensor {
  data: TypedArray;
  shape: number[];
  dtype: DType;
}

export type Element = number | bigint | boolean;

/** A typed array is never converted. A plain array is, if each element fits the input's dtype. */
export type Elements = TypedArray | Uint8ClampedArray | readonly Element[];

/** The shape may be left out where the number of elements tells it. */
export type Input = Element | Elements | { data: Elements; shape?: readonly number[]; dtype?: DType };

export interface Port {
  readonly name: string;
  /** Where it stands in the Python call or result. */
  readonly path: string;
  /** Null for an output that is None. */
  readonly dtype: DType | null;
  /** Null for a size that varies. */
  readonly shape: readonly (number | null)[];
  /** Whether it is an input that the model writes. */
  readonly written: boolean;
}

/** A URL, or in Node a path; or the file's bytes. */
export type Source = string | URL | Response | Blob | ArrayBufferLike | ArrayBufferView;

export interface CommonOptions {
  /** One of the archive's programs, or several that share their buffers. The model is the first. */
  program?: string | readonly string[];
  /** Of the random operators. */
  seed?: number | bigint;
  /** Called as the file arrives. `total` is null where the server does not say. */
  onProgress?: (loaded: number, total: number | null) => void;
  /** Ends a download. */
  signal?: AbortSignal;
}

export interface CommonModel {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** How many it runs on. */
  readonly threads: number;

  /**
   * Takes the inputs by name, or in order, and gives new arrays. An output that is None is null.
   * A write to an input reaches the caller's typed array.
   */
  run(inputs?: Readonly<Record<string, Input>> | readonly Input[]): (Tensor | null)[];

  /** The same session, as another of the programs that it was loaded for. */
  program(name: string): this;

  /** Returns the buffers that the model writes to their first values. */
  reset(): void;

  /** Gives up its memory and threads at once, and those of its other programs. */
  free(): void;
}

/** A file, an input or a value in the model is refused. The model stays usable. */
export class TaperError extends Error {
  readonly code: "refused" | "out_of_memory" | "cache_full";
}
