"""`taper report` in Chromium."""

import json

from playwright.sync_api import expect

from browser import BrowserCase
from common import DEMO, FIXTURES, TAPER, forge, model

HOSTILE = '</script><img src="http://127.0.0.1:9/x" onerror="window.ran=1"><!--<script>window.ran=1</script>'


def with_hostile_names(program, _):
    graph = program["graph_module"]["graph"]
    graph.update(json.loads(json.dumps(graph).replace('"relu"', json.dumps(HOSTILE + " relu"))))
    for node in graph["nodes"][:3]:
        node["metadata"] = {
            "nn_module_stack": "k,<svg onload=alert(1)>,T",
            "stack_trace": 'File "<b>x.py", line 1, in f',
        }
    graph["nodes"][-1]["target"] = "torch.ops.acme.<i onclick=x>.default"


def with_many_nodes(program, _):
    """Half are in modules, and half in none. Each reads the input too."""
    graph = program["graph_module"]["graph"]
    names = ["x", *(f"n{at}" for at in range(9999)), graph["outputs"][0]["as_tensor"]["name"]]
    graph["tensor_values"] = dict.fromkeys(names, graph["tensor_values"]["x"])
    tensors = [{"as_tensor": {"name": name}} for name in names]
    graph["nodes"] = [
        {
            "target": "torch.ops.aten.add.Tensor",
            "inputs": [{"name": "self", "arg": tensors[at]}, {"name": "other", "arg": tensors[0]}],
            "outputs": [tensors[at + 1]],
            "metadata": {"nn_module_stack": f"k,blocks.{at // 50}.part{at // 10 % 5},T"} if at < 5000 else {},
            "name": names[at + 1],
        }
        for at in range(10000)
    ]


class Report(BrowserCase):
    def open_report(self, path, *options):
        self.call(TAPER, "report", path, *options, "-o", "report.html")
        address = (self.folder / "report.html").as_uri()
        return self.open_page(address, address)

    def find(self, page, query):
        page.fill("#search", query)
        page.press("#search", "Enter")
        return page.locator("#details")

    def test_modules_fold_and_a_node_tells_all(self):
        page = self.open_report(DEMO)
        expect(page.locator("#problems")).to_be_hidden()
        expect(page.locator("#totals")).to_contain_text("pixels.0 = 2")
        page.click("#fold")
        expect(page.locator("#canvas")).not_to_contain_text("conv2d")
        page.locator(".handle", has_text="layers").click()
        page.locator(".handle", has_text="4: batch_norm").click()
        for words in (
            "aten::batch_norm",
            "float32[pixels.0, 32, 8, 8]",
            "Fused into layers.3",
            "taper::sqrt",
            "Handler",
        ):
            expect(page.locator("#details")).to_contain_text(words)
        page.locator("#details").get_by_text("layers.3").click()
        expect(page.locator("#details")).to_contain_text("FLOPs: 1.18 MFLOP")
        expect(self.find(page, "UNSQUEEZE")).to_contain_text("seen another way")
        expect(page.locator("#modules")).to_contain_text("20.5 kB")
        expect(page.locator("#arena")).to_contain_text("At the peak")
        page.click("#arena svg", position={"x": 1, "y": 9})
        expect(page.locator("#arena")).to_contain_text("step 1 of")

    def test_times_and_errors(self):
        self.call(TAPER, "quantize", DEMO, "--to", "int4", "-o", "small.pt2")
        page = self.open_report(
            "small.pt2", "--against", DEMO, "-i", DEMO.with_name("typical.safetensors"), "--seconds", "0"
        )
        expect(page.locator("#slowest")).to_contain_text(" ms")
        expect(self.find(page, "linear")).to_contain_text("% of the RMS")
        page.select_option("#measure", "Weights")
        expect(page.locator("#errors")).to_contain_text("layers.9")
        expect(self.open_report(DEMO, "--against", DEMO).locator("#errors")).to_contain_text("None.")

    def test_every_fixture_has_a_report(self):
        for path in FIXTURES.glob("*/model.pt2"):
            with self.subTest(path.parent.name):
                page = self.open_report(path, "--time", "--seconds", "0")
                page.evaluate("leaves.forEach(reveal)")
                self.assertGreater(page.locator(".item").count(), 1)
        expect(self.find(self.open_report(model("cuda")), "aten::to")).not_to_contain_text(
            "definition answered"
        )

    def test_problems_come_first_and_names_stay_text(self):
        page = self.open_report(forge("cnn", self.folder / "<u>.pt2", with_hostile_names))
        expect(page.locator("#problems")).to_contain_text("acme::<i onclick=x>")
        page.locator("#problems button").click()
        expect(page.locator("#details")).to_contain_text("not supported")
        expect(self.find(page, "onerror relu")).to_contain_text(HOSTILE)
        expect(page.locator("#canvas")).to_contain_text("<svg onload=alert(1)>")
        self.assertEqual(
            (page.title(), page.evaluate("window.ran"), page.locator("img, i, u").count()),
            ("<u>.pt2", None, 0),
        )

    def test_ten_thousand_nodes_draw_few_boxes(self):
        page = self.open_report(forge("custom_ops", self.folder / "long.pt2", with_many_nodes))
        for name in ("n4321", "n8765"):
            expect(self.find(page, name)).to_contain_text(name)
        self.assertLess(page.locator(".item").count(), 200)
        page.fill("#search", "add")
        expect(page.locator("#found")).to_contain_text("The first 100 of 10000")
