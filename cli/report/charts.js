// What stands below the graph.

const MOST_RANKED = 15;

/** @type {Set<Item>} */
const listedWithin = new Set([root]);

/** @param {Item} item @param {number} depth @returns {HTMLElement[]} */
function moduleRows(item, depth) {
  const costs = (/** @type {Item} */ child) => [flops, weights, time].some((measure) => measure.of(child.first, child.end) > 0);
  return item.children.filter(costs).flatMap((child) => {
    const isListed = listedWithin.has(child);
    const name =
      child.children.length === 0
        ? nodeLink(child.first, child.label || nodes[child.first].name)
        : link(`${isListed ? "▾" : "▸"} ${child.label}`, () => {
            if (!listedWithin.delete(child)) listedWithin.add(child);
            drawModules();
          });
    name.style.marginLeft = `${14 * depth}px`;
    const cells = measures.map((measure) => {
      const amount = measure.of(child.first, child.end);
      return shareCell(amount > 0 ? measure.format(amount) : "", amount / measure.most);
    });
    return [html("tr", "", html("td", "", name), ...cells), ...(isListed ? moduleRows(child, depth + 1) : [])];
  });
}

function drawModules() {
  const position = byId("modules").lastElementChild?.scrollTop ?? 0;
  const rows = table(["", ...measures.map(({ name }) => name)], moduleRows(root, 0));
  byId("modules").replaceChildren(html("h2", "", "By module"), rows);
  rows.scrollTop = position;
}

/** @param {number} step */
const stepLink = (step) => ((survey.steps[step] ?? -1) < 0 ? "an input or an output" : nodeLink(survey.steps[step]));

function drawArena() {
  const title = html("h2", "", "The arena over time");
  if (survey.buffers.length === 0) {
    const why = survey.problems.length > 0 ? "A model with problems has no plan." : survey.arena < 0 ? "Its size depends on data, without a bound." : "It is empty.";
    return byId("arena").replaceChildren(title, html("p", "faint", why));
  }
  const count = survey.steps.length;
  const held = new Float64Array(count + 2);
  for (const [bytes, first, last] of survey.buffers) {
    held[first] += bytes;
    held[last + 1] -= bytes;
  }
  for (let step = 1; step < held.length; ++step) held[step] += held[step - 1];
  const peak = held.reduce((best, bytes, step) => (bytes > held[best] ? step : best), 0);
  const outline = Array.from(held.subarray(0, count), (bytes) => `V${100 - (96 * bytes) / (held[peak] || 1)}h1`).join("");
  const marker = svg("line", { y1: 0, y2: 100 });
  const chart = svg("svg", { viewBox: `0 0 ${count} 100`, preserveAspectRatio: "none" }, svg("path", { d: `M0,100${outline}V100` }), marker);
  const contents = html("div", "");
  const showStep = (/** @type {number} */ step) => {
    for (const end of ["x1", "x2"]) marker.setAttribute(end, String(step + 0.5));
    const live = survey.buffers.filter(([, first, last]) => first <= step && step <= last).sort((a, b) => b[0] - a[0]);
    const rows = live.slice(0, MOST_RANKED).map(([bytes, first, last]) =>
      html("tr", "", html("td", "", stepLink(first)), html("td", "", `${first + 1} to ${last + 1}`), shareCell(weights.format(bytes), bytes / held[peak])),
    );
    const when = `${step === peak ? "At the peak, step" : "At step"} ${step + 1} of ${count} (`;
    contents.replaceChildren(html("p", "", when, stepLink(step), `), it holds ${weights.format(held[step])}:`), table(["Made by", "Steps", "Size"], rows));
  };
  chart.onclick = (event) => {
    const { x, width } = chart.getBoundingClientRect();
    showStep(Math.max(Math.min(Math.floor((count * (event.clientX - x)) / width), count - 1), 0));
  };
  showStep(peak);
  byId("arena").replaceChildren(title, chart, contents);
}

/** @param {string} id @param {string} title @param {Measure} measure @param {string} head @param {(node: ModelNode) => string} noteOf */
function drawRanking(id, title, measure, head, noteOf) {
  const amounts = nodes.map((_, place) => measure.of(place, place + 1));
  const places = [...amounts.keys()].filter((place) => amounts[place] > 0).sort((a, b) => amounts[b] - amounts[a]);
  const rows = places.slice(0, MOST_RANKED).map((place) =>
    html("tr", "", html("td", "", nodeLink(place)), html("td", "", noteOf(nodes[place])), shareCell(measure.format(amounts[place]), amounts[place] / amounts[places[0]])),
  );
  byId(id).replaceChildren(html("h2", "", title), rows.length > 0 ? table(["", head, measure.name], rows) : html("p", "faint", "None."));
  byId(id).hidden = false;
}
