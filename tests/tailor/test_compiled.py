"""The libraries, runners and projects that `taper compile` makes."""

import array
import json
import re
import shutil

from test_runners import with_other_weights

from common import DEMO, FIXTURES, ROOT, TAPER, Case, forge, model, read_tensors

EXAMPLE = ROOT / "examples/compiled/digits.c"
HELD_OUT = DEMO.with_name("held_out.txt")
CUSTOM = ROOT / "examples/custom_op"
STRICT_C = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
DEMO_BUDGET = 90_000

BOTH = """
#include "a.h"
#include "b.h"
int main(void) {
  a_model* a;
  b_model* b;
  return a_open(&a, NULL, 0, NULL, 0, NULL) != b_open(&b, NULL, 0, NULL, 0, NULL);
}
"""


class Compiled(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.demo = cls.compile("demo", DEMO, "--shape", "pixels=1,8,8", "--embed")
        cls.cnn = cls.compile("cnn", model("cnn"))

    @classmethod
    def compile(cls, name, *arguments):
        cls.call(TAPER, "compile", *arguments, "-o", name)
        return cls.folder / name

    def assert_reads_held_out(self, program):
        self.assertIn("199 of 200", self.call("sh", "-c", '"$0" < "$1"', program, HELD_OUT))

    def assert_same_bits(self, folder, path, inputs, *options, level=""):
        self.call(TAPER, "run", path, "-i", inputs, "-o", "full", *options, TAPER_SIMD=level)
        self.call(folder / "run", folder / "weights", "-i", inputs, "-o", "compiled", TAPER_SIMD=level)
        self.assertEqual(read_tensors(self.folder / "compiled"), read_tensors(self.folder / "full"))

    def assert_is_freestanding(self, library):
        for name in re.findall(r" U (\S+)", self.call("nm", library)):
            self.assertRegex(
                name, r"^(mem[a-z]+|exp|log|pow|floor|nearbyint|\w+_weights|_GLOBAL_OFFSET_TABLE_)f?$"
            )
        for name, size in re.findall(r"^(\.\S+) +(\d+)", self.call("size", "-A", library), re.MULTILINE):
            if int(size) > 0:
                self.assertRegex(name, r"^\.(text|rodata|data\.rel\.ro|group|comment)")

    def test_cc_links_a_model_that_needs_no_allocator_and_no_cpp_runtime(self):
        self.assert_is_freestanding(self.demo / "libdigits.a")
        for linking in ([], ["-static"], ["-no-pie", "-Wl,--gc-sections"]):
            self.call("cc", *STRICT_C, *linking, "-Idemo", EXAMPLE, "demo/libdigits.a", "-lm", "-o", "app")
            self.assert_reads_held_out(self.folder / "app")
        self.call(
            "cc",
            "-shared",
            "-fPIC",
            "-Idemo",
            EXAMPLE,
            "demo/libdigits.a",
            "-lm",
            "-Wl,-z,defs,-z,text",
            "-o",
            "app.so",
        )

    def test_the_runner_stays_within_its_budget_and_needs_only_libc(self):
        runner = self.compile("plain", DEMO) / "run"
        self.assertLessEqual(runner.stat().st_size, DEMO_BUDGET)
        needed = re.findall(r"Shared library: \[(.*)\.so", self.call("readelf", "-d", runner))
        self.assertIn("libc", needed)
        self.assertLessEqual(set(needed), {"libc", "libm"})
        static = self.compile("static", model("cnn"), "--static")
        self.assertNotIn("Shared library", self.call("readelf", "-d", static / "run"))
        self.assert_answers_as_pytorch([static / "run"], "cnn", static / "weights")

    def test_runners_answer_as_pytorch(self):
        for name in ("control_flow", "guards", "nested", "recurrent", "transformer", "writes"):
            with self.subTest(name):
                folder = self.compile(name, model(name))
                self.assert_answers_as_pytorch([folder / "run"], name, folder / "weights")

    def test_quantised_models_have_the_same_bits(self):
        pixels = {"pixels": {"dtype": "F32", "shape": [20, 8, 8], "data_offsets": [0, 5120]}}
        header = json.dumps(pixels).encode()
        digits = [float(word) for line in HELD_OUT.read_text().splitlines()[:20] for word in line.split()[1:]]
        inputs = self.folder / "pixels.safetensors"
        inputs.write_bytes(len(header).to_bytes(8, "little") + header + array.array("f", digits).tobytes())
        for width, *more in (["bfloat16"], ["float16"], ["int8"], ["int8", "--calibrate", inputs], ["int4"]):
            self.call(TAPER, "quantize", DEMO, "--to", width, *more, "-o", "small.pt2")
            for level in ("", "baseline"):
                with self.subTest(width=width, level=level):
                    folder = self.compile("small", "small.pt2", *(["--cpu", level] if level else []))
                    self.assert_same_bits(folder, "small.pt2", inputs, level=level)

    def test_two_models_link_into_one_program_and_share_their_kernels(self):
        self.compile("a", model("cnn"), "--name", "a")
        self.compile("b", DEMO, "--name", "b")
        self.compile("narrow", DEMO, "--name", "b", "--cpu", "baseline")
        (self.folder / "both.c").write_text(BOTH)
        for other, copies in (("b", 1), ("narrow", 2)):
            self.call("cc", "-Ia", f"-I{other}", "both.c", "a/liba.a", f"{other}/libb.a", "-lm", "-o", "both")
            self.call("./both")
            self.assertEqual(self.call("nm", "both").count("kernels12kFloatMatrixE"), copies)

    def test_several_models_are_programs_of_one_library(self):
        for name in ("cnn", "gru"):
            shutil.copy(model(name), self.folder / f"{name}.pt2")
        folder = self.compile("two", "cnn.pt2", "gru.pt2", "--name", "two")
        self.assertRegex((folder / "two.h").read_text(), r"(?s)two_cnn_run\(.*two_gru_run\(")
        for name in ("cnn", "gru"):
            self.assert_answers_as_pytorch([folder / "run", "--program", name], name, folder / "weights")
        self.assertIn("one of cnn gru", self.call(folder / "run", folder / "weights", status=1))

    def test_new_weights_need_no_compiler(self):
        folder = self.folder / "renewed"
        shutil.copytree(self.cnn, folder)
        other = with_other_weights(model("cnn"), self.folder / "other.pt2")
        self.call(TAPER, "compile", other, "--weights-only", "-o", folder, CXX="false", CC="false")
        renewed = (folder / "weights").read_bytes()
        self.assertNotEqual(renewed, (self.cnn / "weights").read_bytes())
        self.assert_same_bits(folder, other, FIXTURES / "cnn/in_0.safetensors")
        error = self.call(TAPER, "compile", model("gru"), "--weights-only", "-o", folder, status=1)
        self.assertIn("would not take", error)
        self.assertEqual((folder / "weights").read_bytes(), renewed)
        self.assertIn("another graph", self.call(folder / "run", self.demo / "weights", status=1))

    def test_the_same_model_gives_the_same_files(self):
        first, second = (
            self.compile(name, model("cnn"), "--cpu", "baseline") for name in ("first", "second")
        )
        for file in ("weights", "libmodel.a", "model.cpp", "run"):
            self.assertEqual((first / file).read_bytes(), (second / file).read_bytes(), file)

    def test_the_runner_names_what_is_wrong_and_writes_nothing(self):
        run = [self.cnn / "run", self.cnn / "weights", "-o", "unwritten"]
        whole = (FIXTURES / "cnn/in_0.safetensors").read_bytes()
        self.assertIn("'image' is missing", self.call(*run, status=1))
        self.assertIn("no input 'ids'", self.call(*run, "-i", FIXTURES / "lookup/in_0.safetensors", status=1))
        self.assertIn("usage", self.call(*run, "--fast", status=2))
        self.assertIn("cannot open absent", self.call(*run, "-i", "absent", status=1))
        damaged = [whole[:size] for size in (*range(0, 90, 3), len(whole) - 1)]
        for contents in (*damaged, whole.replace(b"F32", b"F99"), whole.replace(b"[0,", b"[9,")):
            (self.folder / "bad").write_bytes(contents)
            self.assertIn("not a safetensors file", self.call(*run, "-i", "bad", status=1))
        (self.folder / "bad").write_bytes(whole.replace(b"3,6,6]", b"6,3,6]"))
        self.assertIn("but the model takes", self.call(*run, "-i", "bad", status=1))
        self.assertFalse(list(self.folder.glob("unwritten*")))

    def test_the_runner_times_calls_and_the_report_adds_up(self):
        inputs = ["-i", FIXTURES / "cnn/in_0.safetensors"]
        timing = self.call(
            self.cnn / "run", self.cnn / "weights", *inputs, "--bench", "--json", "--seconds", "0"
        )
        self.assertGreater(json.loads(timing)["median_ms"], 0)
        report = self.call(TAPER, "compile", model("cnn"), "--report", "-o", "reported")
        self.assertRegex(report, r"(?s)lower bound of \d+.*direct_conv \(weight format\)")
        total = int(re.search(r"(\d+) +in all", report)[1])
        self.assertEqual(total, (self.folder / "reported/run").stat().st_size)

    def test_names_from_a_model_stay_text(self):
        def rename(program, _):
            renamed = json.dumps(program).replace('"ids"', json.dumps('*/ int x; "\n#error \\'))
            program.update(json.loads(renamed))

        folder = self.compile("odd", forge("lookup", self.folder / "3 d.pt2", rename))
        self.call("cc", *STRICT_C, "-fsyntax-only", "-xc", folder / "n3_d.h")
        self.assertIn(
            "cannot begin a name", self.call(TAPER, "compile", DEMO, "--name", "a-b", "-o", "no", status=1)
        )
        self.assertFalse((self.folder / "no").exists())

    def test_the_project_builds_a_users_operators_without_taper(self):
        source = (CUSTOM / "acme.cpp").read_text()
        with_scratch = (
            "  double* const levels = context.scratch<double>(x.size(0) << 16);\n  context.parallel_for("
        )
        source = source.replace("  context.parallel_for(", with_scratch)
        (self.folder / "acme.cpp").write_text(
            source.replace("double level = 0;", "double& level = levels[row] = 0;")
        )
        folder = self.compile("trend", CUSTOM / "trend.pt2", "--library", "acme.cpp", "--cpu", "baseline")
        moved = folder.rename(self.folder / "moved")
        built = self.build_project(moved, "trend-build")
        want = read_tensors(CUSTOM / "expected.safetensors")["output_0"][2]
        for runner in (moved / "run", built / "run"):
            self.call(runner, moved / "weights", "-i", CUSTOM / "input.safetensors", "-o", "trend.out")
            got = read_tensors(self.folder / "trend.out")["output_0"][2]
            self.assert_close(array.array("f", got), array.array("f", want))
        self.assertNotRegex(self.call("nm", "-u", built / "libtrend.a"), r"_Z|alloc|__cxa|_Unwind")

        (self.folder / "acme.cpp").write_text(
            source.replace("double level = 0;", 'double level = *levels;\nif (row > 9) fail("far");')
        )
        error = self.call(
            TAPER, "compile", CUSTOM / "trend.pt2", "--library", "acme.cpp", "-o", "no", status=1
        )
        self.assertRegex(error, "acme::smooth .* the C\\+\\+ runtime")
