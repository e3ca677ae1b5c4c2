// The survey's nodes, and the sums over runs of them.

/** @type {Survey} */
const survey = JSON.parse(byId("data").textContent ?? "");

/** @param {Value} value @param {"input" | "output"} op @returns {ModelNode} */
function portNode(value, op) {
  const empty = { module: "", source: "", literals: [], handler: "", parts: [], partCount: 0, kernels: [] };
  const [operands, results] = op === "input" ? [[], [value]] : [[value], []];
  return { ...empty, name: value.name, op, operands, results, flops: 0, weights: 0, fate: "port" };
}

const nodes = [
  ...survey.inputs.map((value) => portNode(value, "input")),
  ...survey.nodes,
  ...survey.outputs.map((value) => portNode(value, "output")),
];

// A quantised file widens all its weights first, in no module. Each such node moves to its first user, and into its
// module.
function moveWeightsToUsers() {
  const waiting = new Set();
  nodes.forEach((node, place) => {
    const isOfWeights = node.operands.every(({ from }) => from === undefined || waiting.has(from));
    if (isOfWeights && node.results.length > 0 && !node.module && !node.source && !node.body && node.fate !== "port") waiting.add(place);
  });
  const anchors = [...nodes.keys()];
  for (let place = nodes.length - 1; place >= 0; --place) {
    for (const { from = -1 } of nodes[place].operands) {
      if (!waiting.has(from) || (anchors[from] !== from && anchors[from] < anchors[place])) continue;
      [anchors[from], nodes[from].module] = [anchors[place], nodes[place].module];
    }
  }
  const order = [...nodes.keys()].sort((a, b) => anchors[a] - anchors[b] || a - b);
  const places = new Int32Array(nodes.length);
  order.forEach((old, place) => (places[old] = place));
  for (const node of nodes) {
    if (node.host !== undefined) node.host = places[node.host];
    for (const operand of node.operands) operand.from &&= places[operand.from];
  }
  survey.steps = survey.steps.map((old) => places[old] ?? -1);
  order.map((old) => nodes[old]).forEach((node, place) => (nodes[place] = node));
}
moveWeightsToUsers();

const users = nodes.map(() => /** @type {Set<number>} */ (new Set()));
nodes.forEach((node, place) => node.operands.forEach(({ from }) => from === undefined || users[from].add(place)));

const placesByName = new Map(nodes.map((node, place) => [`${node.name} ${node.op}`, place]));
const problemPlaces = survey.problems.map(({ node, op }) => placesByName.get(`${node} ${op}`));
const brokenPlaces = new Set(problemPlaces);

/** @param {(node: ModelNode, place: number) => number} amountOf @returns {Measure["of"]} */
function summing(amountOf) {
  const before = [0];
  nodes.forEach((node, place) => before.push(before[place] + amountOf(node, place)));
  return (first, end) => before[end] - before[first];
}

const problemsIn = summing((_, place) => Number(brokenPlaces.has(place)));

/** @param {string} name @param {Measure["of"]} of @param {Measure["format"]} format @returns {Measure} */
const additive = (name, of, format) => ({ name, of, format, most: of(0, nodes.length) });

const flops = additive("FLOPs", summing((node) => node.flops), (amount) => withPrefix(amount, "FLOP"));
const weights = additive("Weights", summing((node) => node.weights), (amount) => withPrefix(amount, "B"));
const time = additive("Time", summing((node) => node.ms ?? 0), (amount) => `${threeDigits(amount)} ms`);

// That of a run is its last result's.
/** @type {Measure} */
const error = {
  name: "Error",
  of(first, end) {
    while (end > first && !nodes[end - 1].error) --end;
    return end > first ? nodes[end - 1].error?.[0] ?? 0 : 0;
  },
  format: (amount) => `${threeDigits(100 * amount)}%`,
  most: nodes.reduce((most, node) => Math.max(most, Math.min(node.error?.[0] ?? 0, 1)), 0),
};

const measures = [flops, weights, ...[time, error].filter((measure) => measure.most > 0)];

/** @param {ModelNode} node */
const shortOp = (node) => node.op.replace(/^aten::/, "").replace(/\..*/, "");

/** @param {number} place */
const nodeTitle = (place) => (nodes[place].module ? `${nodes[place].module} · ${nodes[place].name}` : nodes[place].name);
