// Fills the page.

function drawHeader() {
  document.title = byId("title").textContent = survey.title;
  const totals = [
    [String(survey.nodes.length), "nodes"],
    [flops.format(flops.most), ""],
    [weights.format(survey.weights), "of weights"],
    ...(survey.arena >= 0 ? [[weights.format(survey.arena), "of arena"]] : []),
    ...(time.most > 0 ? [[time.format(time.most), "measured"]] : []),
    ...(survey.sizes.length > 0 ? [["", `at ${survey.sizes.slice(0, 8).join(", ")}`]] : []),
  ];
  byId("totals").append(...totals.map(([figure, words]) => html("span", "", html("b", "", figure), ` ${words}`)));
}

function drawProblems() {
  const lines = survey.problems.slice(0, MOST_LISTED).map(({ message, node, op, source }, at) => {
    const place = problemPlaces[at];
    const name = `${op} (${[node, source].filter(Boolean).join(", ")})`;
    return html("p", "", ...(op ? [place === undefined ? name : nodeLink(place, name), ": "] : []), message);
  });
  byId("problems").append(html("h2", "", counted(survey.problems.length, "problem")), ...lines);
  byId("problems").hidden = lines.length === 0;
}

function connectTools() {
  const zoomBy = (/** @type {number} */ factor) => () => {
    view.zoom *= factor;
    drawGraph();
  };
  byId("smaller").onclick = zoomBy(0.8);
  byId("larger").onclick = zoomBy(1.25);
  byId("fold").onclick = () => {
    foldWithin(root);
    drawGraph();
  };
  const choice = /** @type {HTMLSelectElement} */ (byId("measure"));
  choice.append(...measures.map((measure) => new Option(measure.name, "", false, measure === view.measure)));
  choice.onchange = () => {
    view.measure = measures[choice.selectedIndex];
    forgetLayouts(root);
    drawGraph();
  };
  const query = /** @type {HTMLInputElement} */ (byId("search"));
  query.oninput = () => search(query.value);
  query.onkeydown = (event) => {
    if (event.key === "Enter") byId("found").querySelector("button")?.click();
  };
}

drawHeader();
drawProblems();
connectTools();
unfoldWrappers(root);
for (let item = /** @type {Item | undefined} */ (root); item; item = item.children.find((child) => child.open)) listedWithin.add(item);
drawGraph();
byId("canvas").scrollLeft = (byId("canvas").scrollWidth - byId("canvas").clientWidth) / 2;
showDetails(root);
drawModules();
drawArena();
if (time.most > 0) drawRanking("slowest", "The slowest nodes", time, "Kernels", (node) => [...new Set(node.kernels)].join(", "));
if (nodes.some((node) => node.error))
  drawRanking("errors", `The largest errors beside ${survey.against}`, error, "Largest difference", (node) => threeDigits(node.error?.[1] ?? 0));
const firstBroken = problemPlaces.find((place) => place !== undefined);
if (firstBroken !== undefined) reveal(leaves[firstBroken]);
