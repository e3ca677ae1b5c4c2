#include "quantize/made_up_text.h"

#include <random>
#include <utility>

#include "edit/nodes.h"

namespace taper::quant {
namespace {

constexpr int64_t kTokens = 384;

// The rows of the largest table that is looked up.
int64_t vocabulary_size(std::span<const Layer> layers) {
  int64_t most = 0;
  for (const Layer& layer : layers) {
    if (std::ranges::any_of(layer.uses, [](const Use& use) { return is_one_of(*use.node, "embedding "); }))
      most = std::max(most, layer.rows);
  }
  return most;
}

bool is_sequence(const Port& port) {
  return port.dtype == DType::kInt64 && !port.shape.empty() && !port.shape.back().fixed();
}

// A row that begins with equal numbers, such as a mask, stays so. Any other counts up, as positions do.
Tensor lengthened(const Tensor& given, int64_t length) {
  const Tensor short_one = given.contiguous();
  std::vector<int64_t> shape(given.shape().begin(), given.shape().end());
  const int64_t before = std::exchange(shape.back(), length);
  Tensor longer = Tensor::empty(DType::kInt64, shape);
  for (int64_t at = 0; at < longer.numel(); ++at) {
    const int64_t* const row = &short_one.values<int64_t>()[at / length * before];
    longer.values<int64_t>()[at] = row[0] == row[1] ? row[0] : at % length;
  }
  return longer;
}

}  // namespace

std::optional<Sample> with_made_up_text(const Model& model, std::span<const Layer> layers, Sample sample) {
  const std::vector<Port>& ports = model.inputs();
  const auto tokens = std::ranges::find_if(ports, is_sequence);
  const int64_t vocabulary = vocabulary_size(layers);
  if (tokens == ports.end() || vocabulary == 0) return std::nullopt;
  const Dimension& count = tokens->shape.back();
  for (size_t at = 0; at < ports.size(); ++at) {
    if (!is_sequence(ports[at]) || ports[at].shape.back().text != count.text) continue;
    Tensor& input = sample.inputs[at].tensor;
    if (input.shape().back() < 2 || input.shape().back() >= kTokens) return std::nullopt;
    input = lengthened(input, std::min(kTokens, count.max));
  }
  // Tokenisers number the common tokens first.
  std::mt19937_64 engine(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the same file each time
  for (int64_t& token : sample.inputs[tokens - ports.begin()].tensor.values<int64_t>()) {
    const auto draw = [&](int64_t end) { return static_cast<int64_t>(engine() % end); };
    token = draw(draw(draw(vocabulary) + 1) + 1);
  }
  return sample;
}

}  // namespace taper::quant
