// taper._native, which taper/_native.pyi describes.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/library_files.h"
#include "api/probes.h"
#include "core/version.h"
#include "gil.h"
#include "loaded.h"
#include "runner.h"
#include "structure.h"
#include "taper/trainer.h"

namespace taper::python {
namespace {

Loaded load(const nb::bytes& source, bool is_path, const std::string& program, bool int8, int64_t max_memory,
            bool exact, const std::vector<nb::bytes>& libraries) {
  std::vector<std::string> paths;
  paths.reserve(libraries.size());
  for (const nb::bytes& library : libraries) paths.push_back(path_in(library));
  const LoadOptions options = {program, paths.empty() ? Registry() : load_libraries(paths), int8, max_memory,
                               exact};
  const std::string_view contents(source.c_str(), source.size());
  Model model = [&] {
    const WithoutGil released;
    return is_path ? Model::load(std::string(contents), options)
                   : Model::load(std::as_bytes(std::span(contents)), options);
  }();
  return {source, std::move(model)};
}

Loaded other_program(const Loaded& loaded, const std::string& name) {
  Model model = [&] {
    const WithoutGil released;
    return loaded.model.program(name);
  }();
  return {loaded.archive, std::move(model)};
}

nb::list sample_arrays(const Loaded& loaded) {
  nb::list arrays;
  for (const Tensor& tensor : loaded.model.sample_inputs()) arrays.append(export_array(tensor, false));
  return arrays;
}

nb::bytes extra_file(const Loaded& loaded, const std::string& name) {
  const std::string contents = loaded.model.extra_file(name);
  return nb::bytes(contents.data(), contents.size());
}

template <class Thrown>
PyObject* define_error(nb::module_& module, const std::string& name, const char* doc, PyObject* base) {
  PyObject* const type = PyErr_NewExceptionWithDoc(("taper." + name).c_str(), doc, base, nullptr);
  module.attr(name.c_str()) = nb::handle(type);
  const auto translate = [](const std::exception_ptr& thrown, void* raised) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Thrown& error) {
      PyErr_SetObject(static_cast<PyObject*>(raised), to_str(error.what()).ptr());
    }
  };
  nb::register_exception_translator(translate, type);
  return type;
}

void define_runner(nb::module_& module) {
  const auto open = [](Runner* self, const Loaded& loaded, std::vector<std::string> programs, int threads,
                       uint64_t seed, nb::callable adapt) {
    new (self)
        Runner(loaded.model, loaded.archive, std::move(programs), {threads, nullptr, seed}, std::move(adapt));
  };
  const auto next_ids = [](Runner& self, const std::vector<int64_t>& prompt, int64_t count,
                           double temperature, int64_t top_k, double top_p, uint64_t seed,
                           const nb::dict& inputs, int64_t piece, const std::string& prompt_program) {
    return self.generate(prompt, {count, {}, temperature, top_k, top_p, seed, {}, piece, prompt_program},
                         inputs);
  };
  nb::class_<Runner>(module, "Runner")
      .def("__init__", open)
      .def("program", &Runner::program)
      .def("fork", &Runner::fork)
      .def("run", &Runner::run)
      .def("find_nan", &Runner::find_nan)
      .def("dump", &Runner::dump)
      .def("generate", next_ids)
      .def("ids", &Runner::ids)
      .def("buffers", [](Runner& self) { return describe_ports(self.buffers()); })
      .def("read_buffer", &Runner::read_buffer)
      .def("write_buffer", &Runner::write_buffer)
      .def("save_state", [](Runner& self, const nb::bytes& path) { self.save_state(path_in(path)); })
      .def("restore_state", [](Runner& self, const nb::bytes& path) { self.restore_state(path_in(path)); })
      .def("reset", &Runner::reset)
      .def("cancel", &Runner::cancel)
      .def("cancel_count", &Runner::cancel_count);
}

void define_module(nb::module_& module) {
  // A daemon thread may still hold a model when Python ends.
  nb::set_leak_warnings(false);
  note_main_thread();
  PyObject* const error =
      define_error<Error>(module, "Error", "A model, an input or a call is refused.", PyExc_RuntimeError);
  define_error<Cancelled>(module, "Cancelled", "Model.cancel has ended the call.", error);
  define_error<CacheFull>(module, "CacheFull", "The model's cache has no slot for the next id.", error);
  define_error<NotFinite>(module, "NotFinite",
                          "A step's loss or gradient is not finite. It has changed nothing.", error);
  module.attr("version") = kVersion;
  module.def("load", load);
  module.def("retyped", retyped);
  nb::class_<Loaded>(module, "Loaded")
      .def("inputs", [](const Loaded& self) { return describe_ports(self.model.inputs()); })
      .def("outputs", [](const Loaded& self) { return describe_ports(self.model.outputs()); })
      .def("argument_tree", [](const Loaded& self) { return argument_tree(self.model); })
      .def("result_tree", [](const Loaded& self) { return result_tree(self.model); })
      .def("sample_inputs", sample_arrays)
      .def("programs", [](const Loaded& self) { return to_strs(self.model.programs()); })
      .def("program", other_program)
      .def("extra_files", [](const Loaded& self) { return to_strs(self.model.extra_files()); })
      .def("extra_file", extra_file)
      .def("with_probes", [](const Loaded& self, const std::vector<std::string>& names) {
        return Loaded{self.archive, with_probes(self.model, names)};
      });
  define_runner(module);
  define_training(module);
}

}  // namespace
}  // namespace taper::python

// NOLINTNEXTLINE: the macro is nanobind's
NB_MODULE(_native, module) { taper::python::define_module(module); }
