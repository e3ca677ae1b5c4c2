"""Each limit in docs/limits.md that a model can reach refuses by name."""

import copy
import json
import zipfile

from common import FIXTURES, TAPER, Case, forge, model


def graph_of(program):
    return program["graph_module"]["graph"]


class Limits(Case):
    def refusal(self, edit, name="norm_fixed", *options):
        return self.call(TAPER, "run", forge(name, self.folder / "forged.pt2", edit), *options, status=1)

    def test_nesting(self):
        deep = json.loads("[" * 300 + "]" * 300)
        self.assertIn("deeper than 256 levels", self.refusal(lambda program, _: program.update(more=deep)))

    def test_rank(self):
        def edit(program, _):
            graph_of(program)["tensor_values"]["x"]["sizes"] = [{"as_int": 1}] * 17

        self.assertIn("more than 16 dimensions", self.refusal(edit))

    def test_an_expressions_length_and_depth(self):
        for guard, message in (
            ("1+" * 140_000 + "1", "over 262144 bytes"),
            ("(" * 101, "nested over 100 deep"),
        ):
            self.assertIn(
                message, self.refusal(lambda program, _, guard=guard: program.update(guards_code=[guard]))
            )

    def test_the_count_of_expressions(self):
        def edit(program, _):
            terms = (f"min(L['x'].size()[0] // {2 + at}, 9)" for at in range(540_000))
            program["guards_code"] = [
                " + ".join(next(terms) for _ in range(5000)) + " >= 0" for _ in range(108)
            ]

        self.assertIn("over 1048576 expressions", self.refusal(edit, "norm"))

    def test_the_count_of_nodes(self):
        """Each of these few nodes makes 65,536 slices."""

        def edit(program, _):
            graph = graph_of(program)
            graph["tensor_values"]["x"]["sizes"][0] = {"as_int": 65536}
            node = copy.deepcopy(graph["nodes"][0])
            node.update(target="torch.ops.aten.unbind.int", inputs=node["inputs"][:1], outputs=[])
            graph["nodes"][:0] = [node] * 40

        self.assertIn("over 2097152 nodes", self.refusal(edit))

    def test_inflated_size(self):
        with zipfile.ZipFile(model("cnn")) as old, zipfile.ZipFile(self.folder / "bomb.pt2", "w") as new:
            for name in old.namelist():
                padding = b" " * (64 << 20) if name.endswith("models/model.json") else b""
                new.writestr(name, old.read(name) + padding, zipfile.ZIP_DEFLATED)
        for command in ("run", "info", "check"):
            self.assertIn(
                "--max-memory", self.call(TAPER, command, "bomb.pt2", "--max-memory", "32M", status=1)
            )
        self.call(TAPER, "run", "bomb.pt2", "--max-memory", "200M")

    def test_memory_with_its_units(self):
        for size, limit in (("100", 100), ("2k", 2048), ("2 KiB", 2048), ("1.5kB", 1500), ("0.001MB", 1000)):
            error = self.call(TAPER, "run", model("cnn"), "--max-memory", size, status=1)
            self.assertIn(f"the limit is {limit} (--max-memory)", error)
        for size in ("", "0", "-1", "2X", "G", "nan", "1e30"):
            self.assertIn(
                "such as 512M", self.call(TAPER, "run", model("cnn"), "--max-memory", size, status=1)
            )
        self.assert_answers_as_pytorch([TAPER, "run", "--max-memory", "2M"], "cnn")

    def test_a_call_that_needs_more_than_the_machine_has(self):
        def edit(program, _):
            program.update(json.loads(json.dumps(program).replace("131072", str(1 << 45))))

        self.assertIn("(--max-memory)", self.refusal(edit, "random"))

    def test_check_and_train_know_the_memory_limit(self):
        check = (TAPER, "check", model("transformer"), "--shape", "src=64,4096,8", "--max-memory")
        self.assertIn("the arena alone needs", self.call(*check, "8M", status=1))
        self.call(*check, "1G")
        data = FIXTURES / "cnn/in_0.safetensors"
        train = (TAPER, "train", model("cnn"), "--data", data, "-o", "out.pt2", "--max-memory", "1K")
        self.assertIn("the limit is 1024", self.call(*train, status=1))
