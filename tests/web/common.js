import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";

export const FIXTURES = new URL("../fixtures/", import.meta.url);

const TYPED = { F32: Float32Array, I64: BigInt64Array, BOOL: Uint8Array, I32: Int32Array, C64: Float32Array };

export function readTensors(path) {
  const file = readFileSync(new URL(path, FIXTURES));
  const start = 8 + Number(file.readBigUint64LE());
  const { __metadata__, ...header } = JSON.parse(file.subarray(8, start));
  const tensors = Object.entries(header).map(([name, { dtype, shape, data_offsets }]) => {
    const { buffer } = new Uint8Array(file.subarray(start).subarray(...data_offsets));
    return [name, { data: new TYPED[dtype](buffer), shape }];
  });
  return Object.fromEntries(tensors);
}

export function assertAnswersAsPyTorch(model, name) {
  for (const call of readdirSync(new URL(`models/${name}`, FIXTURES)).flatMap((file) => /^in_(\d)/.exec(file)?.[1] ?? [])) {
    model.reset();
    const inputs = readTensors(`models/${name}/in_${call}.safetensors`);
    const want = readTensors(`models/${name}/out_${call}.safetensors`);
    const got = model.run(Object.fromEntries(model.inputs.map((port) => [port.name, inputs[port.name]])));
    assert.equal(got.filter(Boolean).length, Object.keys(want).length);
    for (const [key, { data, shape }] of Object.entries(want)) {
      const ours = got[model.outputs.findIndex((port) => port.name === key)];
      assert.deepEqual(ours.shape, shape);
      assert.equal(ours.data.constructor, data.constructor);
      const isClose = (theirs, at) => Math.abs(Number(ours.data[at] - theirs)) <= 2e-5 * (1 + Math.abs(Number(theirs)));
      assert.ok(data.every(isClose), `${name} ${key}`);
    }
  }
}
