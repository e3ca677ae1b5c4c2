#include <numeric>

#include "api/model_impl.h"
#include "core/fail.h"
#include "grad/feed.h"
#include "train/batches_impl.h"
#include "train/state.h"

namespace taper {
namespace {

constexpr int64_t kDefaultBatchSize = 32;

// SplitMix64. The standard library's shuffle differs from one implementation to the next.
uint64_t next_random(uint64_t& state) {
  uint64_t word = state += 0x9E3779B97F4A7C15;
  word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9;
  word = (word ^ (word >> 27)) * 0x94D049BB133111EB;
  return word ^ (word >> 31);
}

template <class Named>
std::string names_of(std::span<const Named> items) {
  std::string names;
  for (const Named& item : items) append(names, names.empty() ? "{}" : ", {}", item.name);
  return names.empty() ? "nothing" : names;
}

Tensor rows_of(const Tensor& whole, std::span<const int64_t> rows) {
  if (whole.shape().empty()) return whole;
  const Ints shape = Ints(whole.shape()).with(0, std::ssize(rows));
  Tensor part = Tensor::empty(whole.dtype(), shape);
  const int64_t bytes = whole.numel() / whole.shape()[0] * static_cast<int64_t>(element_size(whole.dtype()));
  auto* next = static_cast<std::byte*>(part.data());
  for (const int64_t row : rows)
    next = std::copy_n(static_cast<std::byte*>(whole.data()) + row * bytes, bytes, next);
  return part;
}

}  // namespace

Batches::Impl::Impl(const Model& model, std::span<const NamedTensor> data, const BatchOptions& given)
    : options(given), input_count_(model.inputs().size()) {
  match_columns(model, data);
  if (examples <= 0) fail("the data holds no examples");
  choose_size(model);
}

void Batches::Impl::match_columns(const Model& model, std::span<const NamedTensor> data) {
  const std::span<const Port> ports = model.inputs();
  for (const Port& port : ports) {
    const auto found = std::ranges::find(data, port.name, &NamedTensor::name);
    if (found == data.end()) fail("the data lacks the input '{}'; it has {}", port.name, names_of(data));
    add_column(*found, port.dtype);
  }
  for (const NamedTensor& named : data) {
    if (std::ranges::find(ports, named.name, &Port::name) == ports.end())
      add_column(named, named.tensor.dtype());
  }
  if (columns_.size() > ports.size() + 1 || columns_.size() != data.size()) {
    fail("the data has {}, but there must be one tensor for each input ({}) and at most one more, the target",
         names_of(data), names_of(ports));
  }
}

void Batches::Impl::add_column(const NamedTensor& data, DType dtype) {
  columns_.push_back({{text("'{}'", data.name), data.tensor.contiguous()}, dtype});
  if (data.tensor.shape().empty()) return;
  if (examples >= 0 && data.tensor.shape()[0] != examples)
    fail("'{}' has {} examples, but the tensors before it have {}", data.name, data.tensor.shape()[0],
         examples);
  examples = data.tensor.shape()[0];
}

void Batches::Impl::choose_size(const Model& model) {
  int64_t fewest = 1;
  int64_t most = INT64_MAX;
  for (const Port& port : model.inputs()) {
    if (port.shape.empty()) continue;
    fewest = std::max(fewest, port.shape[0].min);
    most = std::min(most, port.shape[0].max);
  }
  if (options.size == 0) options.size = std::max(std::min(kDefaultBatchSize, most), fewest);
  if (options.size < fewest || options.size > most) {
    fail(fewest == most ? "a batch cannot have {} examples: the export fixed their number at {}"
                        : "a batch cannot have {} examples: the model takes from {} to {}",
         options.size, fewest, most);
  }
  if (examples < fewest)
    fail("the data has {} examples, but the model takes at least {} at once", examples, fewest);
  // One example has no variance for batch norm to keep.
  if (!model.impl()->written.empty() && examples > options.size) fewest = std::max<int64_t>(fewest, 2);
  per_epoch = examples / options.size + (examples % options.size >= fewest ? 1 : 0);
}

std::span<const int64_t> Batches::Impl::rows_at(int64_t step) {
  if (step < 0) fail("there is no step {}", step);
  const int64_t epoch = step / per_epoch;
  if (epoch != ordered_epoch_) {
    ordered_epoch_ = epoch;
    order_.resize(examples);
    std::iota(order_.begin(), order_.end(), 0);
    uint64_t state = options.seed;
    state = next_random(state) + static_cast<uint64_t>(epoch);
    state = next_random(state);
    for (int64_t left = examples; options.shuffle && left > 1; --left)
      std::swap(order_[left - 1], order_[next_random(state) % left]);
  }
  const int64_t first = step % per_epoch * options.size;
  return std::span(order_).subspan(first, std::min(options.size, examples - first));
}

Batch Batches::Impl::gather(std::span<const int64_t> rows) const {
  Batch batch{std::vector<Tensor>(input_count_), {}};
  for (size_t at = 0; at < columns_.size(); ++at) {
    const auto& [data, dtype] = columns_[at];
    (at < input_count_ ? batch.inputs[at] : batch.target) =
        converted_to(dtype, {data.name, rows_of(data.tensor, rows)});
  }
  return batch;
}

std::string Batches::Impl::settings() const {
  uint32_t checksum = 0;
  for (const Column& column : columns_) checksum = add_to_checksum(checksum, column.data.tensor);
  return text("batch size {}\n{} examples of checksum {}\n{}\n", options.size, examples, checksum,
              options.shuffle ? text("shuffling by seed {}", options.seed) : "no shuffling");
}

Batches::Batches(const Model& model, std::span<const NamedTensor> data, const BatchOptions& options)
    : impl_(std::make_unique<Impl>(model, data, options)) {}

Batches::Batches(Batches&& other) noexcept = default;
Batches& Batches::operator=(Batches&& other) noexcept = default;
Batches::~Batches() = default;

int64_t Batches::per_epoch() const { return impl_->per_epoch; }
Batch Batches::at(int64_t step) { return impl_->gather(impl_->rows_at(step)); }

}  // namespace taper
