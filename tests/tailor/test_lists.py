"""Selection by lists of operators, and by the allow-list at compile time."""

import re

from common import DEMO, ROOT, TAPER, Case, model, operators_in

CNN_NAMES = [
    "aten::conv2d",
    "aten::batch_norm",
    "aten::relu_",
    "aten::max_pool2d",
    "aten::flatten",
    "aten::linear",
]


def pytorch_list(name, more="", **flags):
    flags = {"is_root_operator": True, "is_used_for_training": False, "include_all_overloads": False} | flags
    lines = "".join(f"    {key}: {str(value).lower()}\n" for key, value in flags.items())
    return f"include_all_operators: false\n{more}operators:\n  {name}:\n{lines}"


class Lists(Case):
    def arguments(self, *lists):
        for place, text in enumerate(lists):
            (self.folder / f"list{place}").write_text(text, newline="")
        return [word for place in range(len(lists)) for word in ("--ops-list", f"list{place}")]

    def selected(self, *lists, models=()):
        self.call(TAPER, "build", *models, *self.arguments(*lists), "--source-only", "-o", "out")
        return (self.folder / "out/selected_operators.yaml").read_text()

    def entries(self, *lists, models=()):
        self.selected(*lists, models=models)
        return set(re.findall(r"&(k\w+)", (self.folder / "out/tailored.cpp").read_text()))

    def test_names_select_all_that_their_operators_need(self):
        runner = self.build("names", *self.arguments("\n".join(CNN_NAMES)))
        self.assert_answers_as_pytorch([runner], "cnn")
        self.assertNotRegex(" ".join(operators_in(runner)), "lstm|gru")

    def test_recurrent_operators_are_selected_one_by_one(self):
        runner = self.build("gru", "--ops-list", "aten::gru.input,aten::zeros")
        self.assert_answers_as_pytorch([runner], "gru")
        self.assertNotIn(b"lstm", runner.read_bytes().lower())

    def test_names_may_be_saved_in_any_usual_way(self):
        clean = self.selected("aten::relu\naten::add.Tensor\n")
        for text in (
            "\ufeffaten::relu\r\n# a note\r\n\r\naten::add.Tensor  ",
            "aten::relu, aten::add.Tensor",
            "---\n- aten::relu\n- 'aten::add.Tensor'\n",
        ):
            self.assertEqual(self.selected(text), clean)
        plain = pytorch_list("aten::relu")
        self.assertEqual(self.selected("\ufeff" + plain.replace("\n", "\r\n")), self.selected(plain))

    def test_a_written_list_reads_back_as_the_same_build(self):
        for path in (DEMO, model("transformer"), model("nested")):
            written = self.selected(models=[path])
            entries = self.entries(models=[path])
            self.assertEqual(self.selected(written), written)
            self.assertEqual(self.entries(written), entries)

    def test_overloads_follow_pytorchs_flag(self):
        self.assertNotIn("aten::sum.dim_IntList", self.selected(pytorch_list("aten::sum")))
        self.assertIn(
            "aten::sum.dim_IntList", self.selected(pytorch_list("aten::sum", include_all_overloads=True))
        )

    def test_kernel_metadata_chooses_the_dtypes(self):
        single = pytorch_list("aten::exp", "kernel_metadata:\n  exp_kernel: [Float]\n")
        double = pytorch_list("aten::sin", "kernel_metadata:\n  sin_kernel: [Double]\n")
        self.assertIn("taper::exp: [Float]", self.selected(single))
        self.assertIn("taper::exp: [Double, Float]", self.selected(single, double))
        self.assertIn(
            "taper::exp: [Double, Float]", self.selected("include_all_non_op_selectives: true\n" + single)
        )

    def test_lists_and_models_merge(self):
        merged = self.entries("aten::exp", "aten::sin", models=[model("gru")])
        self.assertEqual(
            merged,
            self.entries("aten::exp") | self.entries("aten::sin") | self.entries(models=[model("gru")]),
        )
        inner = pytorch_list("aten::exp", is_root_operator=False)
        self.assertRegex(self.selected(inner), r"aten::exp:\s+is_root_operator: false")
        self.assertRegex(
            self.selected(inner, pytorch_list("aten::exp")), r"aten::exp:\s+is_root_operator: true"
        )

    def test_include_all_operators_leaves_none_out(self):
        everything = self.selected("include_all_operators: true\n")
        names = re.findall(r'"name":"(aten::[\w.]+)"', self.call(TAPER, "ops", "--json"))
        self.assertGreater(len(names), 500)
        self.assertEqual([name for name in names if f"  {name}:" not in everything], [])

    def test_an_out_name_selects_its_operator_and_does_not_train(self):
        for name, plain in (
            ("aten::add.out", "aten::add"),
            ("aten::mul.Scalar_out", "aten::mul"),
            ("aten::mean.out", "aten::mean"),
            ("aten::max.dim_max", "aten::max"),
            ("aten::topk.values", "aten::topk"),
            ("aten::select_copy.int_out", "aten::select"),
            ("dim_order_ops::_to_dim_order_copy.out", "aten::_to_copy"),
        ):
            self.assertEqual(self.entries(pytorch_list(name, is_used_for_training=True)), self.entries(plain))

    def test_include_all_operators_trains_only_what_is_said_to(self):
        everything = "include_all_operators: true\noperators:\n  aten::relu: {%s}\n"
        self.assertNotIn("is_used_for_training: true", self.selected(everything % ""))
        self.assertIn("is_used_for_training: true", self.selected(everything % "is_used_for_training: true"))

    def test_mistakes_are_refused_with_their_cause(self):
        for text, cause in (
            ("aten::rellu", "there is no operator aten::rellu; the nearest is aten::relu"),
            ("aten::add.Tensr", "the nearest is aten::add.Tensor"),
            (pytorch_list("aten::gellu"), "the nearest is aten::gelu"),
            (pytorch_list("aten::relu", is_root=True), "unknown key 'is_root'"),
            (pytorch_list("aten::relu", is_root_operator=3), "must be true or false"),
            (pytorch_list("aten::relu", "kernel_metadata: {a: [Flot]}\n"), "the nearest is Float"),
            ("operator: {}", "the nearest is operators"),
            ("operators: [aten::relu]", "must be a mapping"),
            ("operators: {", "line"),
            ("", "names no operator"),
        ):
            error = self.call(TAPER, "build", *self.arguments(text), "-o", "refused", status=1)
            self.assertIn("list0: ", error)
            self.assertIn(cause, error)
        self.assertFalse((self.folder / "refused").exists())

    def test_the_allow_list_leaves_no_byte_of_an_unselected_operator(self):
        includes = ["-I", ROOT / "include", "-I", ROOT / "src"]
        allowed = '-DTAPER_ALLOW_LIST="aten::gru.input"'
        self.call(
            "c++",
            "-std=c++20",
            "-Os",
            allowed,
            *includes,
            "-c",
            ROOT / "src/ops/products/recurrent.cpp",
            "-o",
            "allowed.o",
        )
        names = operators_in(self.folder / "allowed.o")
        self.assertEqual({name for name in names if name.startswith("aten::")}, {"aten::gru.input"})
        symbols = self.call("nm", "-C", "allowed.o")
        self.assertIn("gru_layer", symbols)
        self.assertNotRegex(symbols, "lstm_layer|lstm_cell|gru_cell")
