// Gets a file's bytes, wherever it is.
import { TaperError } from "./instance.js";

export const isNode = "process" in globalThis && !("document" in globalThis);

/**
 * Bundlers must leave these imports alone.
 * @param {string} name
 */
export const nodeModule = (name) => import(/* webpackIgnore: true */ /* @vite-ignore */ `node:${name}`);

/**
 * @param {import("./common.js").Source} source
 * @param {import("./common.js").CommonOptions} options
 * @returns {Promise<Uint8Array[]>} in pieces
 */
export async function download(source, { onProgress, signal } = {}) {
  if (typeof source === "string" || source instanceof URL) {
    const url = String(source);
    source = isNode && !/^(https?|data|blob):/.test(url)
      ? await (await nodeModule("fs/promises")).readFile(url.startsWith("file:") ? new URL(url) : url, { signal })
      : await fetch(url, { signal });
  }
  if (source instanceof Blob) source = await source.arrayBuffer();
  if (!(source instanceof Response)) {
    const view = /** @type {ArrayBufferView} */ (source);
    if (view?.byteLength === undefined) throw new TypeError("a model's source must be a URL or bytes");
    onProgress?.(view.byteLength, view.byteLength);
    return [new Uint8Array(view.buffer ?? view, view.byteOffset, view.byteLength)];
  }
  if (!source.ok) throw new TaperError(`cannot fetch ${source.url}: status ${source.status}`);
  // A compressed response gives its size before it is inflated.
  const total = (!source.headers.has("content-encoding") && Number(source.headers.get("content-length"))) || null;
  const pieces = [];
  const reader = source.body?.getReader();
  for (let loaded = 0, piece; (piece = (await reader?.read())?.value); pieces.push(piece)) {
    signal?.throwIfAborted();
    loaded += piece.length;
    onProgress?.(loaded, total && Math.max(total, loaded));
  }
  return pieces;
}
