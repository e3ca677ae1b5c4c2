#include <cmath>
#include <cstring>
#include <random>

#include "api/check.h"
#include "api/registry.h"
#include "api/session_impl.h"
#include "core/dtype.h"
#include "core/fail.h"
#include "fake/fake_pass.h"
#include "formats/inflate.h"
#include "formats/pt2/provenance.h"
#include "formats/zip.h"
#include "taper/trainer.h"
#include "targets.h"

namespace taper::fuzz {
namespace {

constexpr int64_t kMostElements = 1 << 16;

LoadOptions within_memory() {
  LoadOptions options;
  options.max_memory = 256 << 20;
  return options;
}

// A loop may be endless by design.
thread_local int polls_left = 0;

void cancel_long_call(Context& context) noexcept {
  if (--polls_left < 0) context.cancelled = true;
}

struct TrustingPass final : FakePass {
  TrustingPass(const Program& program, const Signature& signature, std::span<const int64_t> sizes)
      : FakePass(program, signature, sizes) {
    trust_results();
  }
};

// A valid model may ask for hours of arithmetic. Such a one is loaded, but not run.
struct ModestModel final : Model::Impl {
  ModestModel(Bytes bytes, const LoadOptions& options, bool trusts)
      : Impl(nullptr, bytes, "the model", options, linked_registry()), trusting(trusts) {}

  void trace(std::span<const int64_t> sizes) const override {
    if (trusting && !modes.int8) {
      TrustingPass(archive.program(), signature, sizes).run();
    } else {
      Impl::trace(sizes);
    }
    for (const Node* node : Tracer::current().graph().nodes) {
      for (const Value result : node->results) {
        double elements = 1;
        for (const SymInt size : result.shape()) elements *= std::max<double>(size.estimate(), 1);
        is_large = is_large || elements > kMostElements;
      }
    }
    if (running) require_modest();
  }

  void require_modest() const {
    if (is_large) fail("it is too large to run here");
  }

  bool trusting;
  bool running = false;
  mutable bool is_large = false;
};

// Mostly what makes a valid index or length, and now and then an extreme.
void fill_at_random(const Tensor& tensor, std::minstd_rand& random) {
  const bool extremes = random() % 4 == 0;
  const size_t width = element_size(tensor.dtype());
  for (int64_t at = 0; at < tensor.numel(); ++at) {
    constexpr std::array<int64_t, 8> kIntegers = {-1,        -9,        9,         1000,
                                                  INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    constexpr std::array<double, 8> kReals = {NAN, INFINITY, -INFINITY, 1e30, -1e30, 0, 3e9, 1e-40};
    const size_t pick = random() % 32;
    const bool extreme = extremes && pick < 8;
    const int64_t integer = extreme ? kIntegers[pick] : static_cast<int64_t>(pick % 2);
    const double real = extreme ? kReals[pick] : static_cast<double>(pick) / 8 - 2;
    void* const element = static_cast<std::byte*>(tensor.data()) + at * width;
    std::memcpy(element, &integer, width);
    if (tensor.dtype() == DType::kBool) *static_cast<bool*>(element) = integer != 0;
    if (tensor.dtype() == DType::kFloat32) *static_cast<float*>(element) = static_cast<float>(real);
    if (tensor.dtype() == DType::kFloat64) *static_cast<double*>(element) = real;
  }
}

Tensor random_tensor(DType dtype, const std::vector<int64_t>& shape, std::minstd_rand& random) {
  double elements = 1;
  for (const int64_t size : shape) elements *= std::max<double>(size, 1);
  if (elements > kMostElements) fail("it is too large to run here");
  Tensor tensor = Tensor::empty(dtype, shape);
  fill_at_random(tensor, random);
  return tensor;
}

// Every dynamic size is `dynamic`, or as near as its range allows.
std::vector<Tensor> random_inputs(const Model& model, int64_t dynamic, std::minstd_rand& random) {
  std::vector<Tensor> inputs;
  for (const Port& port : model.inputs()) {
    std::vector<int64_t> shape;
    for (const Dimension& size : port.shape) shape.push_back(std::max(size.min, std::min(dynamic, size.max)));
    inputs.push_back(random_tensor(port.dtype, shape, random));
  }
  return inputs;
}

std::vector<Tensor> run_briefly(Session& session, const std::vector<Tensor>& inputs) {
  for (const Tensor& input : inputs) {
    if (input.numel() > kMostElements) fail("it is too large to run here");
  }
  polls_left = 2000;
  session.impl().workspace.context.poll = cancel_long_call;
  std::vector<Tensor> outputs = session.run(inputs);
  for (const Tensor& output : outputs) {
    if (output.defined())
      touch({static_cast<const std::byte*>(output.data()), output.numel() * element_size(output.dtype())});
  }
  return outputs;
}

void differentiate_call(const Model& model, const std::vector<Tensor>& inputs,
                        const std::vector<Tensor>& outputs) {
  std::vector<NamedTensor> named;
  std::vector<NamedTensor> cotangents;
  for (size_t at = 0; at < inputs.size(); ++at) named.push_back({model.inputs()[at].name, inputs[at]});
  for (size_t at = 0; at < outputs.size(); ++at) {
    if (outputs[at].defined() && is_float(outputs[at].dtype()))
      cotangents.push_back({model.outputs()[at].name, outputs[at]});
  }
  gradients(model, named, cotangents, {.threads = 1, .pool = nullptr});
}

// Goes on after an Error, and at the end throws the first.
class Attempts {
 public:
  template <class Action>
  void operator()(const Action& action) {
    try {
      action();
    } catch (const Error& error) {
      if (first_.empty()) first_ = error.what();
    }
  }

  void finish() const {
    if (!first_.empty()) fail("{}", first_);
  }

 private:
  std::string first_;
};

void exercise(Bytes archive, bool trusting) {
  std::minstd_rand random(zip_checksum(archive));
  LoadOptions options = within_memory();
  options.int8 = random() % 16 == 0;
  const bool checks = random() % 4 == 0;
  const bool differentiates = random() % 4 == 0;
  if (checks) {
    Model::Impl unprepared(nullptr, archive, "the model", within_memory(), linked_registry());
    check(unprepared, {.loading = within_memory(), .list_values = true});
  }
  const auto modest = std::make_shared<ModestModel>(archive, options, trusting);
  modest->prepare();
  modest->require_modest();
  modest->running = true;
  const Model model(modest);
  for (const std::string& name : model.extra_files()) model.extra_file(name);
  Session session(model, {.threads = 1, .pool = nullptr});
  Attempts attempt;
  for (const int64_t dynamic : {int64_t{-1}, static_cast<int64_t>(random() % 8)}) {
    attempt([&] {
      const std::vector<Tensor> inputs =
          dynamic < 0 ? model.sample_inputs() : random_inputs(model, dynamic, random);
      const std::vector<Tensor> outputs = run_briefly(session, inputs);
      if (differentiates) differentiate_call(model, inputs, outputs);
    });
  }
  attempt.finish();
}

}  // namespace

void pt2(Bytes bytes) {
  if (starts_as_zip(bytes)) return exercise(bytes, false);
  const std::string archive = zip_of({{"a/archive_format", "pt2"},
                                      {"a/models/model.json", without_outer_frames(chars_of(bytes))},
                                      {"a/data/weights/model.pt", ""},
                                      {"a/data/constants/model.pt", ""}});
  exercise(bytes_of(archive), false);
}

void values(Bytes bytes) { exercise(bytes, true); }

}  // namespace taper::fuzz
