// What Emscripten writes as single.js and threaded.js.

export interface Emscripten extends Record<string, unknown> {
  wasmMemory: WebAssembly.Memory;
  addFunction(callback: (id: bigint) => number, signature: string): number;
  removeFunction(index: number): void;
  PThread?: { terminateAllThreads(): void };
}

export default function instantiate(settings: { workers: number }): Promise<Emscripten>;
