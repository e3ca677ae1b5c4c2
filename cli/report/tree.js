// Groups the nodes by module. Only neighbours are grouped, so the edges between items never form a circle.

const MOST_CHILDREN = 48; // that one layout has
const DEEPEST = 32;

/** @type {Item[]} */
const leaves = [];

// What was added to read a size or to quantise belongs to no module, and is kept from cutting one in two.
function modulePaths() {
  const paths = nodes.map((node) => [
    ...(node.module ? node.module.split(".", DEEPEST) : []),
    ...(node.body ? [node.body] : []),
  ]);
  const isAdded = (/** @type {ModelNode} */ node) =>
    !node.module && node.fate !== "port" && !(node.source && node.results.some(({ type }) => type.endsWith("]")));
  for (let first = 1, end = 1; end < nodes.length; ++end) {
    if (isAdded(nodes[end])) continue;
    const [before, after] = [paths[first - 1], paths[end]];
    const differs = before.findIndex((name, depth) => name !== after[depth]);
    paths.fill(differs < 0 ? before : before.slice(0, differs), first, end);
    first = end + 1;
  }
  return paths;
}

/** @param {string} label @param {string} path @param {Item[]} children @returns {Item} */
function groupOf(label, path, children) {
  while (children.length > MOST_CHILDREN) {
    const size = Math.min(Math.ceil(Math.sqrt(children.length)), MOST_CHILDREN / 2);
    const whole = children;
    children = Array.from({ length: Math.ceil(whole.length / size) }, (_, part) => {
      const run = whole.slice(part * size, (part + 1) * size);
      const name = (/** @type {Item} */ item, /** @type {number} */ place) =>
        item.children.length > 0 && !item.label.includes(" … ") ? item.label : nodes[place].name;
      const [head, last] = [run[0], run[run.length - 1]];
      return run.length === 1 ? head : groupOf(`${name(head, head.first)} … ${name(last, last.end - 1)}`, path, run);
    });
  }
  const group = { label, path, children, first: children[0]?.first ?? 0, end: children.at(-1)?.end ?? 0 };
  for (const child of children) child.parent = group;
  return group;
}

/** @param {string[][]} paths @param {number} first @param {number} end @param {number} depth @returns {Item[]} */
function itemsOf(paths, first, end, depth) {
  const items = [];
  for (let start = first, stop = first + 1; start < end; start = stop++) {
    const name = paths[start][depth];
    if (name === undefined) {
      items.push((leaves[start] = { label: "", path: nodes[start].module, first: start, end: stop, children: [] }));
      continue;
    }
    while (stop < end && paths[stop][depth] === name) ++stop;
    const inner = itemsOf(paths, start, stop, depth + 1);
    if (inner.length === 1) inner[0].label = inner[0].label ? `${name}.${inner[0].label}` : name;
    items.push(inner.length === 1 ? inner[0] : groupOf(name, paths[start].slice(0, depth + 1).join("."), inner));
  }
  return items;
}

const root = groupOf("", "", itemsOf(modulePaths(), 0, nodes.length, 0));
root.open = true;

/** @param {Item} item @param {boolean} open */
function setOpen(item, open) {
  if (item.children.length === 0 || Boolean(item.open) === open) return;
  item.open = open;
  for (let outer = /** @type {Item | undefined} */ (item); outer; outer = outer.parent) outer.layout = undefined;
}

/** @param {Item} item */
function unfoldTo(item) {
  for (let outer = item.parent; outer; outer = outer.parent) setOpen(outer, true);
}

/** @param {Item} item */
function foldWithin(item) {
  for (const child of item.children) {
    foldWithin(child);
    setOpen(child, false);
  }
}

// As far as one item holds most of the model.
/** @param {Item} item */
function unfoldWrappers(item) {
  const main = item.children.find((child) => child.end - child.first > 0.6 * nodes.length);
  if (!main) return;
  setOpen(main, true);
  unfoldWrappers(main);
}
