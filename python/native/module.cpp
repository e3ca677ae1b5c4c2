// taper._native, which taper/_native.pyi describes.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/probes.h"
#include "core/version.h"
#include "gil.h"
#include "runner.h"
#include "structure.h"
#include "taper/error.h"

namespace taper::python {
namespace {

struct Loaded {
  nb::object archive;  // what the model reads, unless that is a file
  Model model;
};

Loaded load(const nb::bytes& source, bool is_path, const std::string& program, bool int8, int64_t max_memory,
            bool exact) {
  const LoadOptions options = {program, {}, int8, max_memory, exact};
  const std::string_view contents(source.c_str(), source.size());
  Model model = [&] {
    const WithoutGil released;
    return is_path ? Model::load(std::string(contents), options)
                   : Model::load(std::as_bytes(std::span(contents)), options);
  }();
  return {source, std::move(model)};
}

nb::list sample_arrays(const Loaded& loaded) {
  nb::list arrays;
  for (const Tensor& tensor : loaded.model.sample_inputs()) arrays.append(export_array(tensor, false));
  return arrays;
}

nb::list to_strs(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_str(text));
  return list;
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

void define_module(nb::module_& module) {
  // A daemon thread may still hold a model when Python ends.
  nb::set_leak_warnings(false);
  note_main_thread();
  PyObject* const error =
      define_error<Error>(module, "Error", "A model, an input or a call is refused.", PyExc_RuntimeError);
  define_error<Cancelled>(module, "Cancelled", "Model.cancel has ended the call.", error);
  module.attr("version") = kVersion;
  module.def("load", load);
  nb::class_<Loaded>(module, "Loaded")
      .def("inputs", [](const Loaded& self) { return describe_ports(self.model.inputs()); })
      .def("outputs", [](const Loaded& self) { return describe_ports(self.model.outputs()); })
      .def("argument_tree", [](const Loaded& self) { return argument_tree(self.model); })
      .def("result_tree", [](const Loaded& self) { return result_tree(self.model); })
      .def("sample_inputs", sample_arrays)
      .def("programs", [](const Loaded& self) { return to_strs(self.model.programs()); })
      .def("extra_files", [](const Loaded& self) { return to_strs(self.model.extra_files()); })
      .def("extra_file", extra_file)
      .def("with_probes", [](const Loaded& self, const std::vector<std::string>& names) {
        return Loaded{self.archive, with_probes(self.model, names)};
      });
  const auto open = [](Runner* self, const Loaded& loaded, int threads, uint64_t seed, nb::callable adapt) {
    new (self) Runner(loaded.model, {threads, nullptr, seed}, std::move(adapt));
  };
  nb::class_<Runner>(module, "Runner")
      .def("__init__", open, nb::keep_alive<1, 2>())
      .def("run", &Runner::run)
      .def("written_weights", &Runner::written_weights)
      .def("reset", &Runner::reset)
      .def("cancel", &Runner::cancel);
}

}  // namespace
}  // namespace taper::python

// NOLINTNEXTLINE: the macro is nanobind's
NB_MODULE(_native, module) { taper::python::define_module(module); }
