// The page's half of the search. search_worker.js has the model.
import { element } from "./page.js";

const worker = new Worker(new URL("search_worker.js", import.meta.url), { type: "module" });
let isBusy = false;
let isStale = false;

// One question at a time, so that fast typing does not queue up work.
function ask() {
  isStale = isBusy;
  if (isBusy) return;
  isBusy = true;
  worker.postMessage({ query: element("input").value, lines: element("textarea").value.split("\n") });
}

/** @param {{ line: string, score: number }} match */
function itemFor({ line, score }) {
  const item = document.createElement("li");
  item.append(Object.assign(document.createElement("meter"), { value: score }), line);
  return item;
}

/** @param {MessageEvent} message */
worker.onmessage = ({ data: { loaded, total, threads, matches, error } }) => {
  if (error) {
    element("output").value = error;
  } else if (loaded) {
    if (total) element("progress").value = loaded / total;
    element("output").value = `Downloaded ${(loaded / 1e6).toFixed(1)} MB`;
  } else if (threads) {
    element("progress").hidden = true;
    element("output").value = `Ready, on ${threads} ${threads > 1 ? "threads" : "thread"}.`;
    element("input").disabled = false;
    element("input").oninput = element("textarea").oninput = ask;
  } else {
    element("ol").replaceChildren(...matches.map(itemFor));
    isBusy = false;
    if (isStale) ask();
  }
};
