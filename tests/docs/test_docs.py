"""The manual's links lead somewhere, and its commands run as written."""

import json
import os
import re
import shutil
import zipfile

from common import BUILD, FIXTURES, ROOT, Case, model

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Those that need no network, no PyTorch and no other machine.
COMMAND = re.compile(r"^(?:(?:build/)?taper|out/run|c\+\+) .*", re.MULTILINE)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


class Docs(Case):
    def test_links(self):
        links = [
            (page, link) for page in PAGES for link in re.findall(r"\]\((?!http)(\S*?)\)", page.read_text())
        ]
        self.assertGreater(len(links), len(PAGES))
        for page, link in links:
            with self.subTest(page=page.name, link=link):
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                self.assertTrue(target.exists())
                self.assertTrue(not anchor or anchor in anchors(target))

    def test_the_first_operator_is_the_example_that_the_tests_run(self):
        page = (ROOT / "docs/adding-an-operator.md").read_text()
        shown = re.search(r"```cpp\n(.*?)```", page, re.DOTALL)[1]
        self.assertIn("kSmoothCost", shown)
        self.assertIn(shown, (ROOT / "examples/custom_op/acme.cpp").read_text())

    def write_the_readers_files(self):
        (self.folder / "examples").symlink_to(ROOT / "examples")
        (self.folder / "build").symlink_to(BUILD)
        for names, source in {
            "model.pt2 train_mode.pt2 eval_mode.pt2": model("cnn"),
            "smol.pt2": FIXTURES.parent / "generation/llama.pt2",
            "in.safetensors": FIXTURES / "cnn/in_0.safetensors",
            "cot.safetensors": FIXTURES / "cnn/out_0.safetensors",
            "input.npy cat.npy images.npy": FIXTURES / "cnn/image_1.npy",
        }.items():
            for name in names.split():
                shutil.copy(source, self.folder / name)
        with zipfile.ZipFile(self.folder / "model.pt2", "a") as archive:
            archive.writestr("model/extra/labels.txt", "cat\n")
        header = b"{'descr': '<i8', 'fortran_order': False, 'shape': (1,), }\n"
        (self.folder / "labels.npy").write_bytes(
            b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + bytes(8)
        )
        header = json.dumps(
            {
                "image": {"dtype": "F32", "shape": [1, 3, 6, 6], "data_offsets": [0, 432]},
                "target": {"dtype": "I64", "shape": [1], "data_offsets": [432, 440]},
            }
        ).encode()
        (self.folder / "data.safetensors").write_bytes(
            len(header).to_bytes(8, "little") + header + bytes(440)
        )

    def test_commands(self):
        self.write_the_readers_files()
        blocks = [
            block for page in PAGES for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
        ]
        commands = COMMAND.findall("".join(blocks))
        self.assertGreater(len(commands), 20)
        for command in commands:
            with self.subTest(command):
                self.call("sh", "-c", command, PATH=f"{BUILD}:{os.environ['PATH']}")
