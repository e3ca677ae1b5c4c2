"""The script that lists entries fails on a definition that it would miss."""

from common import ROOT, Case

SCRIPT = ROOT / "cmake/list_entries.cmake"


class EntryList(Case):
    def listed(self, definition, status=0):
        (self.folder / "src").mkdir(exist_ok=True)
        (self.folder / "src/one.cpp").write_text(f"namespace taper {{\n{definition}\n}}\n")
        options = (f"-DSOURCE_DIR={self.folder}/src", "-DNAME=registry")
        return self.call("cmake", *options, "-P", SCRIPT, status=status)

    def test_a_definition_is_listed_and_a_declaration_is_not(self):
        self.listed("extern const Operator kOther;\nextern constexpr Cost kOne =\n    cost(kOther, count);")
        registry = (self.folder / "registry.cpp").read_text()
        self.assertIn("&kOne,", registry)
        self.assertNotIn("kOther", registry)

    def test_other_spellings_are_errors(self):
        for definition in (
            "  extern constexpr Operator kOne = def();",
            "extern constexpr Operator\n    kOne = def();",
            "extern constexpr Operator kOne{def()};",
            "extern constexpr Operator k_one = def();",
            "extern constexpr auto kOne = def();",
            "extern const Kernel kOne = impl();",
            "constexpr Loop kOne = loop();",
        ):
            with self.subTest(definition):
                self.assertIn("one.cpp", self.listed(definition, status=1))
