"""Archives and names as other tools and other people make them."""

import io
import json
import os
import zipfile

from common import TAPER, Case, forge, model

HOSTILE = "a\"b'c\\: #{}*/ $(x) é\n- d\x1b"


class SparseFile(io.FileIO):
    def write(self, data):
        if len(data) < 1 << 20:
            return super().write(data)
        self.seek(len(data), os.SEEK_CUR)
        return len(data)


class Archives(Case):
    def test_zip_may_repack_them_in_any_of_its_ways(self):
        zipfile.ZipFile(model("cnn")).extractall(self.folder / "unpacked")
        for line in (
            "zip -r ../packed.zip model",
            "zip -r -0 -fz ../packed.zip model",
            "cd model && zip -r -9 ../../packed.zip .",
            "zip -r - model | cat > ../packed.zip",
        ):
            with self.subTest(line):
                self.call("sh", "-c", f"rm -f packed.zip && cd unpacked && {line}")
                self.assert_answers_as_pytorch([TAPER, "run"], "cnn", "packed.zip")

    def test_an_entry_and_the_offsets_may_pass_4_gb(self):
        """The weight lies at the end of a huge storage, and most other entries after it."""
        gap = 257 << 24
        with (
            zipfile.ZipFile(model("lookup")) as old,
            SparseFile(self.folder / "huge.pt2", "w") as file,
            zipfile.ZipFile(file, "w") as new,
        ):
            for name in sorted(old.namelist(), key=lambda name: "weight_0" not in name):
                data = old.read(name)
                if name.endswith("weights_config.json"):
                    config = json.loads(data)
                    config["config"]["table.weight"]["tensor_meta"]["storage_offset"] = {"as_int": gap // 4}
                    data = json.dumps(config).encode()
                with new.open(name, "w", force_zip64=True) as entry:
                    for _ in range(gap >> 24 if "weight_0" in name else 0):
                        entry.write(bytes(1 << 24))
                    entry.write(data)
        self.assertGreater((self.folder / "huge.pt2").stat().st_size, 1 << 32)
        self.assert_answers_as_pytorch([TAPER, "run"], "lookup", "huge.pt2")


class Names(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()

        def rename(program, files):
            def renamed(text):
                return json.loads(text.replace('"head.weight"', json.dumps(HOSTILE)))

            program.update(renamed(json.dumps(program)))
            for node in program["graph_module"]["graph"]["nodes"]:
                node["name"] = HOSTILE
            config = "data/weights/model_weights_config.json"
            files[config] = json.dumps(renamed(files[config].decode()))

        cls.model = forge("cnn", cls.folder / "ü $x.pt2", rename)

    def test_they_stay_text_in_json(self):
        info = json.loads(self.call(TAPER, "info", self.model, "--json"))
        self.assertIn(HOSTILE, [weight["name"] for weight in info["weights"]])
        report = json.loads(self.call(TAPER, "check", self.model, "--nodes", "--json"))
        self.assertIn(HOSTILE, [value["node"] for value in report["values"]])
        self.call(TAPER, "bench", self.model, "--seconds", 0, "--trace", "trace.json")
        self.assertIn(json.dumps(HOSTILE), json.dumps(json.loads((self.folder / "trace.json").read_text())))

    def test_they_stay_text_on_a_terminal(self):
        for command in (["info"], ["check", "--nodes"], ["shard", "--ranks", 2]):
            self.assertNotRegex(self.call(TAPER, *command, self.model), "\x1b|\n- d")

    def test_a_shard_plan_reads_back_with_them_however_it_is_saved(self):
        pinned = self.folder / "pinned.yaml"
        pinned.write_text("version: 1\nplacements: {'a*': Shard(1)}\n")
        shard = (TAPER, "shard", self.model, "--ranks", 2, "--shard")
        self.call(*shard, pinned, "-o", "plan.yaml")
        plan = (self.folder / "plan.yaml").read_bytes()
        self.assertIn(b"Shard(1)", plan)
        for saved in (
            plan,
            plan.replace(b"\n", b"\r\n"),
            b"\xef\xbb\xbf" + plan,
            plan.decode().encode("utf-16"),
        ):
            pinned.write_bytes(saved)
            self.call(*shard, pinned, "-o", "again.yaml")
            self.assertEqual((self.folder / "again.yaml").read_bytes(), plan)
