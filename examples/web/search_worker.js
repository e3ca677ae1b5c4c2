// Ranks lines by how close their embeddings are to the query's.
import * as taper from "./taper/taper.js";
import { wordPieces } from "./word_pieces.js";

const MOST_IDS = 256;

async function serve() {
  const model = await taper.load("minilm.pt2", { onProgress: (loaded, total) => postMessage({ loaded, total }) });
  const idsOf = wordPieces(new TextDecoder().decode(model.extraFile("vocab.txt")), MOST_IDS);
  const embed = (/** @type {string} */ text) =>
    /** @type {Float32Array} */ (model.run({ input_ids: idsOf(text) })[0]?.data);
  /** @type {Map<string, Float32Array>} */
  let known = new Map();

  onmessage = (/** @type {MessageEvent<{ query: string, lines: string[] }>} */ { data: { query, lines } }) => {
    known = new Map(lines.filter((line) => line.trim()).map((line) => [line, known.get(line) ?? embed(line)]));
    const wanted = embed(query);
    const matches = [...known].map(([line, vector]) => ({
      line,
      score: vector.reduce((sum, value, at) => sum + value * wanted[at], 0),
    }));
    postMessage({ matches: query.trim() ? matches.sort((a, b) => b.score - a.score).slice(0, 5) : [] });
  };
  postMessage({ threads: model.threads });
}

serve().catch((error) => postMessage({ error: String(error) }));
