"""The npm package, a model compiled to WebAssembly, and the pages of `make site`."""

import gzip
import runpy
import shutil
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

from playwright.sync_api import expect

from browser import BrowserCase
from common import BUILD, ROOT, TAPER, Case, model

BUILT = Path(f"{BUILD}-wasm")
NODE = (ROOT / "scripts/with-emscripten", "node")
NAMES = ("cnn", "control_flow", "lookup", "nested", "recurrent", "transformer", "writes")
ISOLATING = runpy.run_path(ROOT / "examples/web/serve.py")["IsolatingHandler"]

TYPED_USE = """
import * as taper from "taper-runtime";
import { load } from "./all/cnn.js";
const models = [await taper.load(new Uint8Array()), await load()];
const shape: number[] | undefined = models[0].run([[1]])[0]?.shape;
// @ts-expect-error
(await load()).generate([1]);
"""

STROKES = {
    "0": [
        (130, 40),
        (90, 60),
        (75, 130),
        (90, 200),
        (130, 220),
        (170, 200),
        (182, 130),
        (170, 60),
        (130, 40),
    ],
    "3": [(80, 50), (130, 35), (170, 65), (120, 120), (180, 160), (160, 210), (80, 210)],
    "7": [(60, 50), (190, 50), (150, 130), (90, 130), (200, 130), (150, 130), (110, 220)],
}


class Node(Case):
    def test_the_package_and_a_compiled_model_have_one_interface(self):
        packed = self.call(NODE[0], "npm", "pack", "--offline", "--silent", BUILT / "package").strip()
        self.call(NODE[0], "npm", "install", "--offline", "--no-audit", "--prefix", ".", f"./{packed}")
        (self.folder / "user.mjs").write_text('export * from "taper-runtime";')
        for name in NAMES:
            shutil.copy(model(name), self.folder / f"{name}.pt2")
        self.call(TAPER, "compile", *(f"{name}.pt2" for name in NAMES), "--target", "wasm", "-o", "all")
        self.call(
            *NODE,
            ROOT / "tests/web/interface.test.js",
            TAPER_PACKAGE=(self.folder / "user.mjs").as_uri(),
            TAPER_COMPILED=(self.folder / "all/cnn.js").as_uri(),
            TAPER_MODELS=" ".join(NAMES),
        )
        (self.folder / "user.ts").write_text(TYPED_USE)
        options = ["--target", "es2022", "--module", "es2022", "--moduleResolution", "node"]
        self.call("tsc", "--strict", "--noEmit", *options, "user.ts")

    def test_sizes(self):
        for build in ("single", "threaded"):
            files = [*BUILT.glob("package/*.js"), *BUILT.glob(f"package/wasm/{build}.*")]
            self.assertLess(sum(len(gzip.compress(file.read_bytes())) for file in files), 1_000_000)
        files = [*BUILT.glob("site/digits/**/*.js"), BUILT / "site/digits/digits.wasm"]
        self.assertLess(sum(file.stat().st_size for file in files), 100_000)


class Pages(BrowserCase):
    def test_drawn_digits_are_read(self):
        site = self.serve(BUILT / "site", SimpleHTTPRequestHandler)
        page = self.open_page(f"{site}digits.html", site)
        corner = page.locator("canvas").bounding_box()
        for digit, points in STROKES.items():
            expect(page.locator("output")).to_have_text("Ready.")
            for at, (x, y) in enumerate(points):
                page.mouse.move(corner["x"] + x, corner["y"] + y, steps=3)
                if at == 0:
                    page.mouse.down()
            page.mouse.up()
            expect(page.locator("output")).to_have_text(f"That is a {digit}.")
            page.get_by_text("Clear").click()

    def test_a_search_in_a_worker_takes_threads_only_where_the_page_is_isolated(self):
        for handler in (SimpleHTTPRequestHandler, ISOLATING):
            site = self.serve(BUILT / "site", handler)
            page = self.open_page(f"{site}search.html", site)
            threads = min(page.evaluate("navigator.hardwareConcurrency"), 8) if handler is ISOLATING else 1
            expect(page.locator("output")).to_contain_text(f"Ready, on {threads} thread", timeout=60_000)
            self.assertEqual(page.locator("progress").evaluate("bar => bar.value"), 1)
            for query, found in {"something to eat": "pasta", "Wi-Fi won't work!": "router"}.items():
                page.get_by_label("Look for").fill(query)
                expect(page.locator("li").first).to_contain_text(found, timeout=30_000)

    def test_threads_serve_the_pages_own_thread_and_give_the_same_bits(self):
        site = self.serve(BUILT / "site", ISOLATING)
        script = """async () => {
          const taper = await import("./taper/taper.js");
          const missing = await taper.load(new Response("", { status: 404 })).catch((error) => error.message);
          const runs = [];
          for (const threads of [1, 3]) {
            const model = await taper.load("minilm.pt2", { threads });
            runs.push([model.threads, [...model.run([Array(100).fill(2000)])[0].data]]);
            model.free();
          }
          return [missing, ...runs];
        }"""
        missing, one, three = self.open_page(f"{site}digits.html", site).evaluate(script)
        self.assertIn("status 404", missing)
        self.assertEqual((one[0], three[0], len(one[1]), one[1]), (1, 3, 384, three[1]))
