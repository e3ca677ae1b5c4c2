// Reads a drawn digit with a compiled model, on the page's own thread.
import { load } from "./digits/digits.js";
import { element } from "./page.js";

const SIDE = 8;
const FULL_INK = 16;
const PEN = 34;

const canvas = element("canvas");
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
Object.assign(pen, { lineWidth: PEN, lineCap: "round", lineJoin: "round" });

const meters = Array.from({ length: 10 }, (_, digit) => {
  const label = document.createElement("label");
  const meter = document.createElement("meter");
  label.append(String(digit), meter);
  document.querySelector("#chances")?.append(label);
  return meter;
});

/** @type {[number, number][][]} */
let strokes = [];

// The model knows digits that fill the height of their square, and the ink in each of 8 x 8 cells.
function inkOfCells() {
  const bounds = (/** @type {0 | 1} */ axis) => {
    const places = strokes.flat().map((point) => point[axis]);
    return [Math.min(...places), Math.max(...places)];
  };
  const [[left, right], [top, bottom]] = [bounds(0), bounds(1)];
  const room = canvas.width - PEN;
  const down = room / Math.max(bottom - top, PEN);
  const across = Math.min(down, (0.55 * room) / Math.max(right - left, 1));
  const middle = canvas.width / 2;
  draw(([x, y]) => [middle + (x - (left + right) / 2) * across, middle + (y - (top + bottom) / 2) * down]);
  const { data } = pen.getImageData(0, 0, canvas.width, canvas.height);
  const cell = canvas.width / SIDE;
  const ink = new Float32Array(SIDE * SIDE);
  for (let at = 0; at < data.length / 4; ++at) {
    const [x, y] = [at % canvas.width, at / canvas.width];
    ink[Math.floor(y / cell) * SIDE + Math.floor(x / cell)] += ((data[4 * at + 3] / 255) * FULL_INK) / cell ** 2;
  }
  return ink;
}

/** @param {(point: [number, number]) => [number, number]} place */
function draw(place = (point) => point) {
  pen.clearRect(0, 0, canvas.width, canvas.height);
  for (const stroke of strokes) {
    pen.beginPath();
    for (const point of [stroke[0], ...stroke]) pen.lineTo(...place(point));
    pen.stroke();
  }
}

const model = await load();

function update() {
  const chances = strokes.length > 0 ? [.../** @type {Float32Array} */ (model.run({ pixels: inkOfCells() })[0]?.data)] : [];
  draw();
  meters.forEach((meter, digit) => (meter.value = chances[digit] ?? 0));
  element("output").value = strokes.length > 0 ? `That is a ${chances.indexOf(Math.max(...chances))}.` : "Ready.";
}

canvas.onpointerdown = (/** @type {PointerEvent} */ event) => {
  canvas.setPointerCapture(event.pointerId);
  strokes.push([[event.offsetX, event.offsetY]]);
  update();
};
canvas.onpointermove = (/** @type {PointerEvent} */ event) => {
  if (!canvas.hasPointerCapture(event.pointerId)) return;
  strokes.at(-1)?.push([event.offsetX, event.offsetY]);
  update();
};
element("button").onclick = () => {
  strokes = [];
  update();
};
update();
