"""What `cmake --install` and CPack give."""

import re
import shlex

from common import BUILD, DEMO, ROOT, Case

C_EXAMPLE = ROOT / "examples/c"

WITH_LIBRARY = """
#include <stdio.h>
#include <taper/c_api.h>
int main(int argc, char** argv) {
  TaperOptions* options;
  TaperModel* model;
  TaperSession* session;
  DLManagedTensor *input, *output;
  if (taper_options_create(&options) || taper_options_add_library(options, argv[2]) ||
      taper_model_load(argv[1], options, &model) || taper_session_create(model, options, &session) ||
      taper_model_sample_inputs(model, &input, 1) ||
      taper_session_run(session, &input->dl_tensor, 1, &output, 1))
    return fputs(taper_last_error(), stderr), 1;
}
"""


class Installed(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.call("cmake", "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved")

    def needs_shared_taper(self, program):
        return "libtaper.so.0" in self.call("readelf", "-d", program)

    def test_a_c_project_finds_the_static_library(self):
        built = self.build_project(C_EXAMPLE, "c", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.assert_reads_digits(built / "digits_c")
        self.assertFalse(self.needs_shared_taper(built / "digits_c"))

    def test_a_cpp_project_finds_the_shared_library_and_catches_its_errors(self):
        built = self.build_project(ROOT / "examples/digits", "cpp", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.assert_reads_digits(built / "digits")
        self.assertTrue(self.needs_shared_taper(built / "digits"))
        error = self.call(built / "digits", "absent.pt2", DEMO.with_name("held_out.txt"), status=1)
        self.assertIn("cannot open absent.pt2", error)

    def test_a_project_compiles_a_model_into_a_c_program(self):
        built = self.build_project(
            ROOT / "examples/compiled", "compiled", f"-DCMAKE_PREFIX_PATH={self.prefix}"
        )
        read = self.call("sh", "-c", '"$0" < "$1"', built / "read_digits", DEMO.with_name("held_out.txt"))
        self.assertIn("199 of 200", read)
        self.assertIn(
            "after: 4",
            self.call("sh", "-c", '"$0" < "$1"', built / "learn_digits", DEMO.with_name("held_out.txt")),
        )
        self.assertNotIn("stdc++", self.call("readelf", "-d", built / "read_digits"))

    def test_pkg_config_gives_both_libraries_to_strict_c(self):
        for query, linking in (([], []), (["--static"], ["-static"])):
            path = "moved/lib/pkgconfig"
            flags = shlex.split(
                self.call("pkg-config", "--cflags", "--libs", *query, "taper", PKG_CONFIG_PATH=path)
            )
            strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
            self.call("cc", *strict, *linking, C_EXAMPLE / "digits.c", *flags, "-o", "plain")
            self.assert_reads_digits("./plain", LD_LIBRARY_PATH="moved/lib")
            self.assertEqual(self.needs_shared_taper("plain"), not linking)

    def test_a_c_program_loads_a_library_of_operators(self):
        (self.folder / "user.c").write_text(WITH_LIBRARY)
        self.call("cc", "user.c", "-Imoved/include", "-Lmoved/lib", "-ltaper", "-o", "user")
        command = ["./user", ROOT / "examples/custom_op/trend.pt2"]
        self.call(*command, BUILD / "libacme.so", LD_LIBRARY_PATH="moved/lib")
        self.assertIn("cannot load", self.call(*command, "absent.so", status=1, LD_LIBRARY_PATH="moved/lib"))

    def symbols(self, library, *options):
        lines = self.call("nm", "-C", "--defined-only", *options, self.prefix / "lib" / library)
        promised = "\n".join(line for line in lines.splitlines() if not line.endswith("@@TAPER_PRIVATE"))
        return set(re.findall(r"^\w+ [TWVDBRu] (.*?)(?:@@.*)?$", promised, re.MULTILINE))

    def test_the_shared_library_promises_the_api_and_nothing_else(self):
        headers = "".join(path.read_text() for path in (self.prefix / "include/taper").iterdir())
        classes = "|".join(re.findall(r"^class (\w+)", headers, re.MULTILINE))
        functions = "|".join(re.findall(r"^\w[^(\n]*\b(\w+)\(", headers, re.MULTILINE))
        api = rf"typeinfo (name )?for taper::({classes})$|(taper::)?({functions})($|[(\[](?!.*Impl))"
        api += rf"|taper::({classes})::(?!Impl|Body)"
        shown = self.symbols("libtaper.so", "-D")
        self.assertEqual({name for name in shown if not re.match(api, name)}, set())
        strong = self.symbols("libtaper.a", "--no-weak")
        self.assertGreater(len(strong), 10 * len(shown))
        self.assertEqual({name for name in strong if re.match(api, name)} - shown, set())

    def test_the_debian_package_holds_a_working_tool_and_needs_no_mpi(self):
        self.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder / "packages")
        [package] = (self.folder / "packages").glob("taper_*.deb")
        depends = self.call("dpkg-deb", "--field", package, "Depends")
        self.assertIn("libstdc++6", depends)
        self.assertNotIn("mpi", depends)
        self.call("dpkg-deb", "--extract", package, "root")
        self.call("root/usr/bin/taper", "build", DEMO, "-o", "from-deb")
        self.assertIn("output_0", self.call("from-deb/run", DEMO))
        built = self.build_project(C_EXAMPLE, "deb", f"-DCMAKE_PREFIX_PATH={self.folder}/root/usr")
        self.assert_reads_digits(built / "digits_c")
