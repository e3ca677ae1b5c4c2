// The native half of taper.Trainer, which keeps Python's threads from using it at once.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/fail.h"
#include "gil.h"
#include "loaded.h"
#include "train/settings.h"
#include "train/trainer_impl.h"

namespace taper::python {
namespace {

using Released = nb::call_guard<WithoutGil>;

struct Training {
  nb::object archives;
  Trainer trainer;
};

void open_trainer(Training* self, const Loaded& loaded, const std::optional<Loaded>& evaluated,
                  const std::vector<std::pair<std::string, std::string>>& settings, int threads,
                  uint64_t seed) {
  TrainerOptions options;
  for (const auto& [name, value] : settings) set_trainer_option(options, name, value);
  if (evaluated) options.eval_model = evaluated->model;
  options.session = {threads, nullptr, seed};
  Trainer trainer = [&] {
    const WithoutGil released;
    return Trainer(loaded.model, options);
  }();
  new (self) Training{nb::make_tuple(loaded.archive, evaluated ? evaluated->archive : nb::none()),
                      std::move(trainer)};
}

// The last of `values` is the target, or None.
template <class Work>
auto with_batch(const nb::list& values, const Work& work) {
  std::vector<Array> arrays;
  Batch batch;
  for (const nb::handle value : values) {
    if (!value.is_none() && !arrays.emplace_back(import_array(value, false)).is_valid())
      fail("a tensor of the batch has a dtype that is not one of taper's");
    batch.inputs.push_back(value.is_none() ? Tensor() : tensor_of(arrays.back()));
  }
  batch.target = batch.inputs.back();
  batch.inputs.pop_back();
  const WithoutGil released;
  return work(batch);
}

nb::tuple evaluate(Training& self, const nb::iterable& batches) {
  LossSums sums;
  for (const nb::handle values : batches)
    with_batch(nb::borrow<nb::list>(values),
               [&](const Batch& batch) { self.trainer.impl().evaluate(batch, sums); });
  const Evaluation mean = sums.mean();
  return nb::make_tuple(mean.loss, mean.accuracy, mean.count);
}

template <auto kMethod>
double learn(Training& self, const nb::list& values) {
  return with_batch(values, [&](const Batch& batch) { return (self.trainer.*kMethod)(batch); });
}

template <auto kMethod>
void with_path(Training& self, const nb::bytes& encoded) {
  const std::string path = path_in(encoded);
  const WithoutGil released;
  (self.trainer.*kMethod)(path);
}

}  // namespace

void define_training(nb::module_& module) {
  module.def("add_lora", [](const Loaded& loaded, int64_t rank, double alpha, std::vector<std::string> layers,
                            uint64_t seed) {
    return Loaded{loaded.archive, add_lora(loaded.model, {rank, alpha, std::move(layers), seed})};
  });
  nb::class_<Training>(module, "Trainer")
      .def("__init__", open_trainer, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
      .def("step", learn<&Trainer::step>)
      .def("backward", learn<&Trainer::backward>)
      .def(
          "update", [](Training& self) { self.trainer.update(); }, Released())
      .def("steps", [](const Training& self) { return self.trainer.steps(); })
      .def("learning_rate", [](const Training& self) { return self.trainer.learning_rate(); })
      .def("set_learning_rate", [](Training& self, double rate) { self.trainer.set_learning_rate(rate); })
      .def("scheduled_learning_rate",
           [](const Training& self) { return self.trainer.scheduled_learning_rate(); })
      .def("evaluate", evaluate)
      .def("record", [](Training& self, double loss) { return self.trainer.record(loss); })
      .def("weights", [](const Training& self) { return by_name(self.trainer.weights(), false); })
      .def("gradients", [](Training& self) { return by_name(self.trainer.gradients(), false); })
      .def("warnings", [](const Training& self) { return to_strs(self.trainer.warnings()); })
      .def("result",
           [](const Training& self) {
             return Loaded{self.archives, self.trainer.impl().result()};
           })
      .def("save_model", with_path<&Trainer::save_model>)
      .def("save_adapter", with_path<&Trainer::save_adapter>)
      .def("save_checkpoint", with_path<&Trainer::save_checkpoint>)
      .def("load_checkpoint", with_path<&Trainer::load_checkpoint>);
}

}  // namespace taper::python
