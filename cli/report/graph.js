// Draws the items that are unfolded. Each is laid out on its own, so the time grows only with what is shown.

const HEAD = 40; // the height of a folded item
const OPEN_HEAD = 26;
const MARGIN = 12;
const LONGEST_LINE = 44;

const view = { zoom: 1, measure: measures[measures.length > 2 ? measures.length - 1 : 0], chosen: root };

/** @type {Map<Item, SVGElement>} */
const drawn = new Map();

/** @param {Item} item */
function linesOf(item) {
  const node = nodes[item.first];
  const amount = view.measure.of(item.first, item.end);
  const count = counted(item.end - item.first, "node");
  const lines =
    item.children.length > 0
      ? [`${item.open ? "▾" : "▸"} ${item.label}`, amount > 0 ? `${count}, ${view.measure.format(amount)}` : count]
      : [
          node.fate === "port" ? node.name : item.label && item.label !== shortOp(node) ? `${item.label}: ${shortOp(node)}` : shortOp(node),
          (node.fate === "port" ? node.results[0] ?? node.operands[0] : node.results[0])?.type ?? "",
        ];
  return lines.map((line) => (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE - 1)}…` : line));
}

/** @param {Item} item @returns {{width: number, height: number}} */
function sizeOf(item) {
  const [title, note] = linesOf(item);
  const width = Math.max(7.8 * title.length, item.open ? 0 : 6.5 * note.length, 40) + 2 * MARGIN;
  if (!item.open) return { width, height: HEAD };
  const inner = layoutOf(item);
  return { width: Math.max(width, inner.width), height: inner.height + OPEN_HEAD };
}

/** @param {Item} item @returns {Layout} */
function layoutOf(item) {
  if (item.layout) return item.layout;
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ nodesep: 16, edgesep: 6, ranksep: 20, marginx: MARGIN, marginy: MARGIN / 2 });
  const owners = new Int32Array(item.end - item.first);
  item.children.forEach((child, at) => {
    graph.setNode(at, sizeOf(child));
    owners.fill(at, child.first - item.first, child.end - item.first);
  });
  owners.forEach((to, offset) => {
    for (const { from = -1 } of nodes[item.first + offset].operands) {
      if (from >= item.first && owners[from - item.first] !== to) graph.setEdge(owners[from - item.first], to, {});
    }
  });
  dagre.layout(graph);
  const corners = item.children.map((_, at) => graph.node(at)).map((box) => ({ x: box.x - box.width / 2, y: box.y - box.height / 2 }));
  const { width, height } = corners.length > 0 ? graph.graph() : { width: 0, height: 0 };
  return (item.layout = { width, height, corners, edges: graph.edges().map((edge) => graph.edge(edge).points) });
}

/** @param {Point[]} points */
function curveThrough(points) {
  const last = points.length - 1;
  const pieces = points.slice(1, last).map(({ x, y }, at) => {
    const next = points[at + 2];
    return at + 2 === last ? `Q${x},${y} ${next.x},${next.y}` : `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}`;
  });
  return `M${points[0].x},${points[0].y} ${pieces.join(" ")}`;
}

/** @param {Item} item */
function classesOf(item) {
  const { fate, flops } = nodes[item.first];
  const kind = { port: "port", fused: "fused", view: "idle", constant: "idle", number: "idle", unused: "idle" };
  const own = item.children.length > 0 ? "module" : `${/** @type {Record<string, string>} */ (kind)[fate] ?? ""} ${flops > 0 ? "heavy" : ""}`;
  const marks = { open: item.open, broken: problemsIn(item.first, item.end), chosen: item === view.chosen };
  return ["item", own, ...Object.entries(marks).flatMap(([name, holds]) => (holds ? [name] : []))].join(" ");
}

/** @param {Item} item @param {number} x @param {number} y @returns {SVGElement} */
function drawContents(item, x, y) {
  const { corners, edges } = layoutOf(item);
  const paths = edges.map((points) => svg("path", { class: "edge", d: curveThrough(points) }));
  return svg("g", { transform: `translate(${x},${y})` }, ...paths, ...item.children.map((child, at) => drawItem(child, corners[at])));
}

/** @param {Item} item @param {Point} corner */
function drawItem(item, corner) {
  const { width, height } = sizeOf(item);
  const [title, note] = linesOf(item);
  const handle = svg(
    "g",
    { class: "handle", role: "button", tabindex: 0 },
    svg("title", {}, item.children.length > 0 ? item.path : nodeTitle(item.first)),
    svg("rect", { width, height: item.open ? OPEN_HEAD : height }),
    svg("text", { x: MARGIN, y: 17 }, title),
  );
  handle.onclick = () => toggle(item);
  handle.onkeydown = (event) => event.key === "Enter" && toggle(item);
  const box = svg("rect", { class: "box", width, height, rx: 6 });
  const element = svg("g", { class: classesOf(item), transform: `translate(${corner.x},${corner.y})` }, box, handle);
  if (item.open) {
    element.append(drawContents(item, (width - layoutOf(item).width) / 2, OPEN_HEAD));
  } else {
    const share = Math.min(view.measure.of(item.first, item.end) / view.measure.most || 0, 1);
    handle.append(svg("text", { class: "faint", x: MARGIN, y: 31 }, note));
    element.append(svg("rect", { class: "bar", x: 4, y: height - 4, width: (width - 8) * share, height: 3 }));
  }
  drawn.set(item, handle);
  return element;
}

function drawGraph() {
  drawn.clear();
  const { width, height } = layoutOf(root);
  const tip = { id: "arrow", viewBox: "0 0 6 6", refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, orient: "auto" };
  const frame = { width: width * view.zoom, height: height * view.zoom, viewBox: `0 0 ${width} ${height}` };
  const picture = svg("svg", frame, svg("marker", tip, svg("path", { d: "M0,0 L6,3 L0,6" })), drawContents(root, 0, 0));
  const { scrollLeft, scrollTop } = byId("canvas");
  byId("canvas").replaceChildren(picture);
  byId("canvas").scrollTo(scrollLeft, scrollTop);
}

/** @param {Item} item */
function forgetLayouts(item) {
  item.layout = undefined;
  item.children.forEach(forgetLayouts);
}

// Chooses an item, and puts its middle at this place in the window.
/** @param {Item} item @param {DOMRect} place */
function show(item, place) {
  view.chosen = item;
  drawGraph();
  const handle = /** @type {SVGElement} */ (drawn.get(item));
  const now = handle.getBoundingClientRect();
  byId("canvas").scrollBy(now.x + now.width / 2 - place.x - place.width / 2, now.y + now.height / 2 - place.y - place.height / 2);
  showDetails(item);
  return handle;
}

/** @param {Item} item */
function toggle(item) {
  const place = /** @type {SVGElement} */ (drawn.get(item)).getBoundingClientRect();
  setOpen(item, !item.open);
  show(item, place).focus({ preventScroll: true });
}

/** @param {Item} item */
function reveal(item) {
  unfoldTo(item);
  show(item, byId("canvas").getBoundingClientRect());
}

/** @param {number} place @param {string} [label] */
function nodeLink(place, label = nodeTitle(place)) {
  return link(label, () => {
    byId("graph").scrollIntoView({ block: "nearest" });
    reveal(leaves[place]);
  });
}
