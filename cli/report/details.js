// The panel beside the graph: the search, and all about the chosen item.

const MOST_LISTED = 100;

const FATES = {
  "": "",
  port: "",
  runs: "",
  fused: "",
  view: "No step: its result is its operand, seen another way.",
  constant: "No step: it is computed once, when the model loads.",
  number: "No step: it works on sizes, or only asserts.",
  unused: "No step: nothing needs its result.",
  body: "It runs within the steps of its branch or loop.",
};

/** @param {string} title @param {HTMLElement[]} lines */
function part(title, lines) {
  const more = lines.length > MOST_LISTED ? [html("p", "faint", `and ${lines.length - MOST_LISTED} more`)] : [];
  return lines.length > 0 ? [html("h3", "", title), ...lines.slice(0, MOST_LISTED), ...more] : [];
}

/** @param {string} className @param {string[]} texts */
const paragraphs = (className, texts) => texts.filter(Boolean).map((text) => html("p", className, text));

/** @param {Value} value */
function valueLine({ name, type, from }) {
  return html("p", "", from === undefined ? name : nodeLink(from, name), " ", html("span", "code faint", type));
}

/** @param {Item} item */
function costLines(item) {
  const lines = [flops, weights, time].map((measure) => {
    const amount = measure.of(item.first, item.end);
    return amount > 0 ? `${measure.name}: ${measure.format(amount)}, ${threeDigits((100 * amount) / measure.most)}% of all` : "";
  });
  return paragraphs("", lines);
}

/** @param {number} place */
function fateLines(place) {
  const node = nodes[place];
  if (node.host !== undefined) return [html("p", "", "Fused into ", nodeLink(node.host), ` (${nodes[node.host].kernels.join(", ")})`)];
  const guests = nodes.flatMap((other, at) => (other.host === place ? [html("p", "", "with ", nodeLink(at))] : []));
  return [...paragraphs("", [FATES[node.fate] || node.kernels.join(", ")]), ...guests];
}

/** @param {Item} item */
function nodeDetails(item) {
  const node = nodes[item.first];
  const problems = survey.problems.filter((_, at) => problemPlaces[at] === item.first);
  const hidden = node.partCount - node.parts.length;
  const [relative, largest] = node.error ?? [];
  const difference = relative === undefined ? "" : `${error.format(relative)} of the RMS, and at most ${threeDigits(largest ?? 0)}`;
  const handler = node.handler || (node.fate === "port" || problems.length > 0 ? "" : "None: the operator's definition answered.");
  return [
    html("h2", "", node.name),
    ...paragraphs("code", [node.op]),
    ...paragraphs("faint", [node.module && `in ${node.module}`, node.source]),
    ...part("Problem", paragraphs("", problems.map(({ message }) => message))),
    ...part("Operands", [...node.operands.map(valueLine), ...paragraphs("code faint", [node.literals.join(", ")])]),
    ...part("Results", node.results.map(valueLine)),
    ...part("Read by", [...users[item.first]].map((place) => html("p", "", nodeLink(place)))),
    ...part("Runs as", fateLines(item.first)),
    ...part("Cost", costLines(item)),
    ...part(`Error beside ${survey.against}`, paragraphs("", [difference])),
    ...part("Decomposition", paragraphs("code", [...node.parts, hidden > 0 ? `and ${hidden} more` : ""])),
    ...part("Handler", paragraphs("", [handler])),
  ];
}

/** @param {Item} item */
function groupDetails(item) {
  const isOutside = (/** @type {number} */ place) => place < item.first || place >= item.end;
  const inside = nodes.slice(item.first, item.end);
  const operands = inside.flatMap((node) => node.operands).filter(({ from }) => from !== undefined && isOutside(from));
  const results = inside.flatMap((node, at) =>
    [...users[item.first + at]].some(isOutside) ? node.results.map((value) => ({ ...value, from: item.first + at })) : [],
  );
  const relative = error.of(item.first, item.end);
  return [
    html("h2", "", item.label.includes(" … ") ? item.label : item.path || survey.title),
    ...paragraphs("faint", [item === root ? "Click a module to unfold it, and a node to read about it." : counted(inside.length, "node")]),
    ...part("Takes", (item === root ? survey.inputs : [...new Map(operands.map((value) => [value.name, value])).values()]).map(valueLine)),
    ...part("Gives", (item === root ? survey.outputs : results).map(valueLine)),
    ...part("Cost", item === root ? [] : costLines(item)),
    ...part(`Error beside ${survey.against}`, paragraphs("", [relative > 0 ? `${error.format(relative)} of the RMS` : ""])),
  ];
}

/** @param {Item} item */
function showDetails(item) {
  byId("details").replaceChildren(...(item.children.length > 0 || item === root ? groupDetails(item) : nodeDetails(item)));
}

const searchable = nodes.map((node) => [node.name, node.op, node.module, node.source, ...node.results.map(({ name }) => name)].join(" ").toLowerCase());

/** @param {string} query */
function search(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const places = searchable.flatMap((text, place) => (words.length > 0 && words.every((word) => text.includes(word)) ? [place] : []));
  const lines = places.slice(0, MOST_LISTED).map((place) => html("p", "", nodeLink(place), " ", html("span", "faint", shortOp(nodes[place]))));
  const count = places.length > MOST_LISTED ? `The first ${MOST_LISTED} of ${places.length} nodes` : counted(places.length, "node");
  byId("found").replaceChildren(...paragraphs("faint", [words.length > 0 ? count : ""]), ...lines);
}
