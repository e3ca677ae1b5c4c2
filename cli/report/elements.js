// Makes elements. Text from the model only ever becomes text nodes.

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} tag @param {string} className @param {...(Node | string)} children */
function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...(Node | string)} children */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} label @param {() => void} action */
function link(label, action) {
  const button = html("button", "link", label);
  button.onclick = action;
  return button;
}

/** @param {string[]} heads @param {HTMLElement[]} rows */
function table(heads, rows) {
  return html("div", "rows", html("table", "", html("tr", "", ...heads.map((head) => html("th", "", head))), ...rows));
}

/** @param {string} label @param {number} share from 0 to 1 */
function shareCell(label, share) {
  const cell = html("td", "share", label);
  cell.style.setProperty("--share", `${Math.min(100 * share || 0, 100)}%`);
  return cell;
}

/** @param {number} amount */
const threeDigits = (amount) => (amount >= 1e300 ? "infinite" : String(Number(amount.toPrecision(3))));

/** @param {number} amount @param {string} unit */
function withPrefix(amount, unit) {
  const power = Math.max(Math.min(Math.floor(Math.log10(amount * 1.0005) / 3), 5), 0);
  return `${threeDigits(amount / 1000 ** power)} ${["", "k", "M", "G", "T", "P"][power]}${unit}`;
}

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
