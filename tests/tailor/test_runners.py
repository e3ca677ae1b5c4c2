"""The runners and libraries that `taper build` makes from models."""

import array
import json
import re
import shlex
import zipfile

from common import BUILD, DEMO, FIXTURES, PROJECT, ROOT, TAPER, Case, forge, model, operators_in, read_tensors

# Transformers need up to 17 KB more than the demo, and must stay under 380,000.
DEMO_BUDGET = 360_000
LEVELS = ("baseline", "avx2", "avx512")


def with_other_weights(source, target):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if re.search(r"/weights/weight_\d+$", name):
                data = array.array("f", reversed(array.array("f", data))).tobytes()
            new.writestr(name, data)
    return target


class Runners(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.demo = cls.build("demo", DEMO)
        cls.gru = cls.build("gru", model("gru"))

    def assert_same_bits(self, runner, path, *inputs, level=""):
        self.call(TAPER, "run", path, *inputs, "-o", "full", TAPER_SIMD=level)
        self.call(runner, path, *inputs, "-o", "tailored", TAPER_SIMD=level)
        answer = (self.folder / "full").read_bytes()
        self.assertEqual((self.folder / "tailored").read_bytes(), answer)
        return answer

    def test_the_demo_stays_within_its_budget(self):
        self.assertLessEqual(self.demo.stat().st_size, DEMO_BUDGET)

    def test_a_runner_needs_only_the_c_and_cpp_runtimes(self):
        needed = re.findall(r"Shared library: \[(.*)\.so", self.call("readelf", "-d", self.demo))
        self.assertIn("libc", needed)
        self.assertLessEqual(set(needed), {"libc", "libm", "libstdc++", "libgcc_s", "ld-linux-x86-64"})

    def test_the_runtime_has_no_static_constructor(self):
        for library in ("libtaper.a", "libtaper_runner.a"):
            sections = self.call("readelf", "-SW", BUILD / "lib/taper" / library)
            self.assertIn(".text", sections)
            self.assertNotRegex(sections, r"\.init_array|\.ctors")
        # The C runtime has one of its own.
        self.assertRegex(self.call("readelf", "-d", self.demo), r"INIT_ARRAYSZ\)\s+8 ")

    def test_unselected_operators_leave_no_name_and_no_code(self):
        for folder, absent, present, kernel in (
            ("demo", "[Ll]stm|gru_|kGru|attention", "conv", "run_direct"),
            ("gru", "[Ll]stm|conv_|conv2d|run_direct", "gru", "gru"),
        ):
            library = self.folder / folder / "lib/libtaper.a"
            listed = (self.folder / folder / "selected_operators.yaml").read_text()
            for binary in (self.folder / folder / "run", library):
                names = operators_in(binary)
                self.assertRegex(" ".join(names), present)
                for name in names:
                    self.assertTrue(name.startswith("taper::") or f"{name}:" in listed, name)
                # The library has a section for each function, named after it.
                self.assertIsNone(re.search(absent.encode(), binary.read_bytes()), binary)
            sections = self.call("readelf", "-SW", library)
            self.assertTrue(re.search(rf"(?i)\.text\.\S*kernels\S*{kernel}", sections), kernel)

    def test_outputs_have_the_full_builds_bits_at_each_level_and_size(self):
        names = ("cnn", "transformer", "recurrent", "writes", "nested")
        for name in names:
            runner = self.build(name, model(name))
            for inputs in (FIXTURES / name).glob("in_*"):
                for level in LEVELS:
                    self.assert_same_bits(runner, model(name), "-i", inputs, level=level)

    def test_every_branch_is_kept(self):
        self.assert_answers_as_pytorch([self.build("branches", model("control_flow"))], "control_flow")

    def test_jvp_gets_its_gradient_rules(self):
        self.assert_answers_as_pytorch([self.build("tangents", model("tangents"))], "tangents")

    def test_caches_among_sample_inputs_are_read_only_for_a_model_that_has_them(self):
        path = FIXTURES.parent / "caches/listed/model.pt2"
        runner = self.build("listed", path)
        self.assert_same_bits(runner, path)
        self.assertIn(b"key_cache", runner.read_bytes())
        self.assertNotIn(b"key_cache", self.demo.read_bytes())

    def test_int8_is_there_only_on_request(self):
        runner = self.build("int8", model("gru"), "--int8")
        answers = {self.assert_same_bits(runner, model("gru"), *flags) for flags in ([], ["--int8"])}
        self.assertEqual(len(answers), 2)
        self.assertIn("rebuild it with --int8", self.call(self.gru, model("gru"), "--int8", status=1))
        self.assertNotRegex(" ".join(operators_in(self.gru)), "int8")

    def test_new_weights_need_no_rebuild(self):
        other = with_other_weights(model("gru"), self.folder / "other.pt2")
        for level in LEVELS:
            answers = {self.assert_same_bits(self.gru, path, level=level) for path in (model("gru"), other)}
            self.assertEqual(len(answers), 2)

    def test_kernels_that_only_some_sizes_need_are_kept(self):
        self.assert_answers_as_pytorch([self.build("norm", model("norm"))], "norm")

    def test_a_model_that_needs_more_at_other_sizes_is_refused_at_load(self):
        runner = self.build("fixed", model("norm_fixed"))
        error = self.call(runner, model("norm"), status=1)
        self.assertIn("lacks kernels", error)
        self.assertNotIn("lacks operators", error)

    def test_a_model_that_needs_nothing_more_runs(self):
        # The kernels for one row are there only if the search has found the path at 301 rows.
        self.assert_answers_as_pytorch([self.build("late", model("norm_late"))], "norm")

    def test_a_refusal_names_all_that_is_missing_and_the_command_that_adds_it(self):
        runner = self.build("DIR", model("gru"))
        error = self.call(runner, model("cnn"), status=1)
        for name in ("conv2d", "batch_norm", "relu", "max_pool2d", "linear"):
            self.assertIn(f"aten::{name}", error)
        self.call(TAPER, *shlex.split(error.split("rebuild with: taper")[1]))
        self.assert_answers_as_pytorch([runner], "cnn")
        self.assert_answers_as_pytorch([runner], "gru")

    def test_one_instruction_set_can_be_kept(self):
        runner = self.build("baseline", model("gru"), "--cpu", "baseline")
        self.assertNotRegex(self.call("objdump", "-d", runner), r"%[yz]mm")
        self.assertRegex(self.call("objdump", "-d", self.gru), r"%zmm")
        self.assert_same_bits(runner, model("gru"), level="baseline")
        timing = self.call(runner, model("gru"), "--bench", "--seconds", "0", "--json")
        self.assertEqual(json.loads(timing)["simd"], "baseline")

    def test_the_report_adds_up_and_why_gives_the_chain(self):
        out = self.call(
            TAPER, "build", model("cnn"), "-o", "report", "--report", "--why", "taper::packed_product"
        )
        self.assertRegex(
            out, r"model.pt2 -> node conv2d.* -> aten::conv2d -> taper::conv -> .*\(float32 kernel\)"
        )
        *parts, total = (int(size) for size in re.findall(r"^ +(\d+) ", out, re.MULTILINE))
        self.assertEqual(total, (self.folder / "report/run").stat().st_size)
        self.assertEqual(sum(parts), total)
        self.assertRegex(out, r"\d{4} +\d+ +taper::conv \(float32 packing\)")
        error = self.call(TAPER, "build", model("gru"), "-o", "none", "--why", "aten::lstm", status=1)
        self.assertIn("nothing pulls aten::lstm", error)

    def test_a_library_gives_only_the_operators_that_are_used(self):
        example = ROOT / "examples/custom_op"
        source = self.folder / "my ops.cpp"
        spare = 'constexpr Operator kSpare = def<"acme::spare(Tensor x) -> Tensor", snake>();\n'
        text = (example / "acme.cpp").read_text().replace("kSnake>()", "kSnake, kSpare>()")
        source.write_text(text.replace("constexpr Operator kSnake", spare + "constexpr Operator kSnake"))
        runner = self.build("acme", example / "trend.pt2", "--library", source)
        check = (TAPER, "check", example / "trend.pt2", "--library", BUILD / "libacme.so", "--against")
        self.assertIn("No problems", self.call(*check, runner.parent))
        self.assertRegex(self.call(*check, self.gru.parent, status=1), "(?s)acme::smooth.*--library")
        self.call(runner, example / "trend.pt2", "-i", example / "input.safetensors", "-o", "answer")
        got, want = (
            array.array("f", read_tensors(path)["output_0"][2])
            for path in (self.folder / "answer", example / "expected.safetensors")
        )
        self.assert_close(got, want)
        self.assertEqual(
            {name for name in operators_in(runner) if "acme" in name}, {"acme::smooth", "acme::snake"}
        )

    def test_a_failed_build_changes_nothing(self):
        before = {path: path.read_bytes() for path in self.gru.parent.rglob("*") if path.is_file()}
        for folder in ("gru", "new"):
            self.assertIn(
                "false failed", self.call(TAPER, "build", DEMO, "-o", folder, status=1, CXX="false")
            )
        self.assertIn("acme::blur", self.call(TAPER, "build", model("custom_ops"), "-o", "gru", status=1))
        self.assertEqual(
            before, {path: path.read_bytes() for path in self.gru.parent.rglob("*") if path.is_file()}
        )
        self.assertFalse((self.folder / "new").exists())

    def test_a_runner_refuses_a_wrong_command_line(self):
        for arguments in ([], [DEMO, DEMO], [DEMO, "--fast"], [DEMO, "--json"], [DEMO, "--bench", "-o", "x"]):
            self.assertIn("--help", self.call(self.demo, *arguments, status=2))
        self.assertIn("did you mean --threads?", self.call(self.demo, DEMO, "--treads=2", status=2))
        self.assertIn("Example: run model.pt2", self.call(self.demo, "--help"))
        self.assertIn("not from 1 to 1024", self.call(self.demo, DEMO, "--threads", "0", status=1))

    def test_a_c_project_links_to_the_tailored_package(self):
        built = self.build_project(ROOT / "examples/c", "c", f"-DCMAKE_PREFIX_PATH={self.demo.parent}")
        self.assert_reads_digits(built / "digits_c")
        self.assertIn("lacks", self.call(built / "digits_c", model("gru"), DEMO, status=1))

    def test_a_tailored_library_generates_and_restores_its_state(self):
        folder = FIXTURES.parent / "generation"
        answers = {
            name: " ".join(map(str, array.array("q", data)))
            for name, (_, _, data) in read_tensors(folder / "answers.safetensors").items()
        }
        built = self.build("llama", folder / "llama.pt2").parent
        sources = (ROOT / "examples/generate/generate.cpp", built / "lib/libtaper.a")
        self.call("c++", "-std=c++20", f"-I{built}/include", *sources, "-lz", "-pthread", "-o", "generate")
        run = f"./generate {shlex.quote(str(folder / 'llama.pt2'))} 6 state"
        ids = self.call("sh", "-c", f"echo {answers['prompt']} | {run} && echo | {run}")
        self.assertEqual(ids.split(), answers["llama"].split())

    def test_names_from_a_model_stay_out_of_the_source_and_whole_in_the_hint(self):
        name = "a'; touch pwned #\"$(touch pwned)"

        def rename(program, files):
            files[f"models/{name}.json"] = json.dumps(program)
            for entry in [entry for entry in files if entry.startswith("data/") and "/model" in entry]:
                files[entry.replace("/model", f"/{name}")] = files[entry]

        path = forge("cnn", self.folder / 'it\'s "odd".pt2', rename)
        hint = self.call(self.gru, path, f"--program={name}", status=1).split("rebuild with:")[1]
        self.assertEqual(shlex.split(hint)[2:4], [str(path), f"--program={name}"])
        self.call(TAPER, "build", path, "--source-only", "-o", "odd")
        for written in (self.folder / "odd").iterdir():
            self.assertNotRegex(written.read_text(), "pwned|odd")

    def test_a_project_links_to_the_tailored_package(self):
        built = self.build_project(PROJECT, "user", f"-DCMAKE_PREFIX_PATH={self.gru.parent}")
        self.assert_app_runs_only([built / "app"], "gru", "cnn")

    def test_an_installation_works_wherever_it_is_moved(self):
        self.call("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        prefix = (self.folder / "first").rename(self.folder / "moved")
        self.call(prefix / "bin/taper", "build", model("gru"), "-o", "installed")
        self.assertEqual((self.folder / "installed/run").read_bytes(), self.gru.read_bytes())
        built = self.build_project(
            PROJECT, "own", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DMODELS={model('gru')}"
        )
        self.assert_app_runs_only([built / "app"], "gru", "cnn")
        self.assert_answers_as_pytorch([built / "runtime_run"], "gru")
        self.assertEqual(operators_in(built / "app"), operators_in(self.gru))
        example = ROOT / "examples/custom_op"
        built = self.build_project(
            PROJECT, "own", f"-DMODELS={example}/trend.pt2", f"-DLIBRARIES={example}/acme.cpp"
        )
        full = self.call(TAPER, "run", example / "trend.pt2", "--library", BUILD / "libacme.so")
        self.assertEqual(self.call(built / "runtime_run", example / "trend.pt2"), full)
