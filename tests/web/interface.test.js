// What the runtime and a compiled model must both do. test_web.py installs the one and compiles the other.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";

import { FIXTURES, assertAnswersAsPyTorch, readTensors } from "./common.js";

const taper = await import(process.env.TAPER_PACKAGE);
const compiled = await import(process.env.TAPER_COMPILED);
const fileOf = (name) => new URL(`models/${name}/model.pt2`, FIXTURES);

const KINDS = {
  "one thread": [taper, (name) => taper.load(fileOf(name), { threads: 1 })],
  "three threads": [taper, (name) => taper.load(fileOf(name), { threads: 3 })],
  compiled: [compiled, (name) => compiled.load(undefined, { program: name })],
};

for (const [kind, [{ TaperError }, load]] of Object.entries(KINDS)) {
  const refuses = (call, message) => assert.throws(call, (error) => error instanceof TaperError && message.test(error.message));

  describe(kind, () => {
    for (const name of process.env.TAPER_MODELS.split(" "))
      test(`${name} answers as PyTorch`, async () => assertAnswersAsPyTorch(await load(name), name));

    test("plain arrays are converted only where nothing is lost", async () => {
      const model = await load("lookup");
      const [want] = model.run([BigInt64Array.of(1n, 2n, 0n)]);
      assert.deepEqual(model.run({ ids: [1, 2n, 0] })[0], want);
      for (const element of [1.5, NaN, "1", null, 2 ** 70]) refuses(() => model.run([[element, 0, 0]]), /which is no int64/);
      refuses(() => model.run([Int32Array.of(1)]), /needs a BigInt64Array/);
    });

    test("it stays usable after each refusal", async () => {
      const model = await load("cnn");
      const { image } = readTensors("models/cnn/in_0.safetensors");
      refuses(() => model.run({}), /'image' is missing/);
      refuses(() => model.run({ image, more: 1 }), /no input 'more'/);
      refuses(() => model.run([{ ...image, shape: [1, 3, 2, 2] }]), /do not fill \[1, 3, 2, 2\]/);
      refuses(() => model.run([{ ...image, shape: [image.data.length] }]), /input/);
      refuses(() => model.run([{ data: new Float32Array(5 * 36), shape: [1, 5, 6, 6] }]), /input/);
      assert.throws(() => model.run(image.data), TypeError);
      assertAnswersAsPyTorch(model, "cnn");
      refuses(((lookup) => () => lookup.run([[1e6, 0, 0]]))(await load("lookup")), /1000000/);
    });

    test("writes reach the input, and last until a reset", async () => {
      const model = await load("writes");
      const fresh = () => readTensors("models/writes/in_0.safetensors");
      const inputs = fresh();
      const first = model.run(inputs);
      assert.notDeepEqual(inputs, fresh());
      assert.notDeepEqual(model.run(fresh()), first);
      model.reset();
      assert.deepEqual(model.run(fresh()), first);
    });

    test("a freed model refuses, and its results last", async () => {
      const model = await load("lookup");
      const [result] = model.run([[1, 0, 0]]);
      const copy = structuredClone(result);
      model.free();
      model.free();
      refuses(() => model.run([[1, 0, 0]]), /freed/);
      assert.deepEqual(result, copy);
    });
  });
}

test("both describe a model alike", async () => {
  for (const name of process.env.TAPER_MODELS.split(" ")) {
    const [one, other] = [await taper.load(fileOf(name)), await compiled.load(undefined, { program: name })];
    assert.deepEqual([one.inputs, one.outputs], [other.inputs, other.outputs]);
  }
});

test("damaged files are refused", async () => {
  const file = readFileSync(fileOf("cnn"));
  await assert.rejects(taper.load(file.subarray(0, -30)), taper.TaperError);
  await assert.rejects(compiled.load(file), /no compiled model's weights/);
  await assert.rejects(taper.load("absent.pt2"), /ENOENT/);
  await assert.rejects(taper.load(5), TypeError);
  await assert.rejects(taper.load(file, { maxMemory: 1000 }), { code: "out_of_memory" });
});

test("bytes may come in any form", async () => {
  const bytes = new Uint8Array(readFileSync(fileOf("cnn")));
  const shifted = new Uint8Array([0, ...bytes]).subarray(1);
  for (const source of [bytes.buffer, shifted, new Blob([bytes]), new Response(bytes)]) {
    let seen = 0;
    const model = await taper.load(source, { threads: 1, onProgress: (loaded) => (seen = loaded) });
    assert.equal(seen, bytes.length);
    assert.equal(model.run(model.sampleInputs()).length, model.outputs.length);
  }
});

describe("generation", () => {
  const answers = readTensors("generation/answers.safetensors");
  const idsOf = (name) => Array.from(answers[name].data, Number);
  const load = (name, options) => taper.load(new URL(`generation/${name}.pt2`, FIXTURES), options);

  test("it gives PyTorch's ids, stops when asked, and passes errors on", async () => {
    const model = await load("llama");
    assert.deepEqual(model.generate(answers.prompt.data, { maxTokens: 12 }), idsOf("llama"));
    model.reset();
    assert.deepEqual(model.generate(idsOf("prompt"), { onId: () => false }), idsOf("llama").slice(0, 1));
    assert.throws(() => model.generate([], { onId: () => assert.fail("mine") }), /mine/);
    assert.throws(() => model.generate([]), { code: "cache_full" });
  });

  test("a decoder takes its encoder's states, or shares its buffers", async () => {
    const [states] = (await load("t5", { program: "encoder" })).run([{ data: answers.prompt.data, shape: [1, answers.prompt.data.length] }]);
    const options = { maxTokens: 12, inputs: { encoder_hidden_states: states } };
    assert.deepEqual((await load("t5", { program: "decoder" })).generate(idsOf("prompt").slice(0, 1), options), idsOf("t5"));
    const encoder = await load("whisper", { program: ["encoder", "decoder"] });
    encoder.run([answers.sound]);
    assert.deepEqual(encoder.program("decoder").generate(idsOf("prompt"), { maxTokens: 12 }), idsOf("whisper"));
  });
});
