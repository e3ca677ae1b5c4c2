// BERT's tokeniser, without case or accents.

const ALONE = String.raw`\p{P}!-\/:-@\[-\x60{-~\p{Script=Han}`;
const WORDS = new RegExp(`[${ALONE}]|[^\\s${ALONE}]+`, "gu");

/**
 * Gives a function from text to ids.
 * @param {string} vocabulary a piece on each line
 * @param {number} most
 */
export function wordPieces(vocabulary, most) {
  const ids = new Map(vocabulary.split("\n").map((piece, id) => [piece, id]));
  const idOf = (/** @type {string} */ piece) => ids.get(piece) ?? -1;

  /** @param {string} word */
  function split(word) {
    const found = [];
    for (let start = 0, end; start < word.length; start = end) {
      const prefix = start > 0 ? "##" : "";
      for (end = word.length; end > start && !ids.has(prefix + word.slice(start, end)); ) --end;
      if (end === start || word.length > 100) return [idOf("[UNK]")];
      found.push(idOf(prefix + word.slice(start, end)));
    }
    return found;
  }

  return (/** @type {string} */ text) => {
    const words = text.toLowerCase().normalize("NFD").replace(/\p{Mn}|\p{Cf}/gu, "").match(WORDS) ?? [];
    return [idOf("[CLS]"), ...words.flatMap(split).slice(0, most - 2), idOf("[SEP]")];
  };
}
