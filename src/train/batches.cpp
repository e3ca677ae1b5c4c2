#include <numeric>

#include "api/model_impl.h"
#include "core/fail.h"
#include "grad/feed.h"
#include "train/batches_impl.h"
#include "train/random_words.h"
#include "train/state.h"

namespace taper {
namespace {

constexpr int64_t kDefaultBatchSize = 32;
constexpr int64_t kIgnoredClass = -100;
constexpr std::string_view kLengthsSuffix = ".lengths";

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
  // A target is as long as the inputs that the model has it padded to.
  if (columns_.size() > input_count_) {
    Column& target = columns_.back();
    for (const Column& column : columns_) {
      if (column.starts == target.starts)
        target.least_length = std::max(target.least_length, column.least_length);
    }
  }
  choose_size(model);
}

void Batches::Impl::match_columns(const Model& model, std::span<const NamedTensor> data) {
  const std::span<const Port> ports = model.inputs();
  for (const Port& port : ports) {
    const auto found = std::ranges::find(data, port.name, &NamedTensor::name);
    if (found == data.end()) fail("the data lacks the input '{}'; it has {}", port.name, names_of(data));
    add_column(*found, &port, data);
  }
  for (const NamedTensor& named : data) {
    if (std::ranges::find(ports, named.name, &Port::name) == ports.end() &&
        !named.name.ends_with(kLengthsSuffix))
      add_column(named, nullptr, data);
  }
  const auto is_ragged = [](const Column& column) { return !column.starts.empty(); };
  if (columns_.size() > ports.size() + 1 ||
      columns_.size() + std::ranges::count_if(columns_, is_ragged) != data.size()) {
    fail("the data has {}, but there must be one tensor for each input ({}) and at most one more, the target",
         names_of(data), names_of(ports));
  }
  for (const NamedTensor& padding : options.padding) {
    const auto found =
        std::ranges::find(data, padding.name + std::string(kLengthsSuffix), &NamedTensor::name);
    if (found == data.end())
      fail("'{}' needs no padding: the data has no {}.lengths", padding.name, padding.name);
  }
}

// `port` is null for the target.
void Batches::Impl::add_column(const NamedTensor& data, const Port* port, std::span<const NamedTensor> all) {
  Column& column = columns_.emplace_back(Column{{text("'{}'", data.name), data.tensor.contiguous()},
                                                port != nullptr ? port->dtype : data.tensor.dtype()});
  if (data.tensor.shape().empty()) return;
  int64_t count = data.tensor.shape()[0];
  if (const auto lengths =
          std::ranges::find(all, data.name + std::string(kLengthsSuffix), &NamedTensor::name);
      lengths != all.end()) {
    set_lengths(column, *lengths, port);
    count = std::ssize(column.starts) - 1;
  }
  if (examples >= 0 && count != examples)
    fail("'{}' has {} examples, but the tensors before it have {}", data.name, count, examples);
  examples = count;
}

void Batches::Impl::set_lengths(Column& column, const NamedTensor& lengths, const Port* port) const {
  const std::string name = lengths.name.substr(0, lengths.name.size() - kLengthsSuffix.size());
  const bool has_length = port != nullptr && port->shape.size() > 1;
  const int64_t total = column.data.tensor.shape()[0];
  const Tensor numbers = converted_to(DType::kInt64, lengths);
  column.starts = {0};
  for (const int64_t length : numbers.values<int64_t>()) {
    if (length < 0 || length > total - column.starts.back()) break;
    if (has_length && length > port->shape[1].max)
      fail("example {} of '{}' is {} long, but the model takes at most {}", column.starts.size() - 1, name,
           length, port->shape[1].max);
    column.starts.push_back(column.starts.back() + length);
  }
  if (std::ssize(column.starts) != numbers.numel() + 1 || column.starts.back() != total)
    fail("{} must be numbers from 0 up that add up to {}, the length of '{}'", lengths.name, total, name);
  column.least_length = has_length ? port->shape[1].min : 0;
  const bool holds_classes = is_integer(column.dtype) && (port == nullptr || name == "labels");
  if (port == nullptr && holds_classes) column.dtype = DType::kInt64;
  const auto given = std::ranges::find(options.padding, name, &NamedTensor::name);
  if (given == options.padding.end() && port == nullptr && !holds_classes) return;
  const Tensor value =
      given != options.padding.end() ? given->tensor : Tensor::scalar(holds_classes ? kIgnoredClass : 0);
  if (value.numel() != 1) fail("the padding of '{}' must be one number", name);
  column.padding = converted_to(column.dtype, {text("the padding of '{}'", name), value});
}

Tensor Batches::Impl::padded_rows(const Column& column, std::span<const int64_t> rows) {
  const auto length_of = [&](int64_t row) { return column.starts[row + 1] - column.starts[row]; };
  const Tensor& whole = column.data.tensor;
  Ints shape = Ints(whole.shape()).with(0, column.least_length);
  for (const int64_t row : rows) shape[0] = std::max(shape[0], length_of(row));
  const int64_t width = whole.shape()[0] == 0 ? 0 : whole.numel() / whole.shape()[0];
  const int64_t longest = shape[0];
  shape.insert(0, std::ssize(rows));
  Tensor part = Tensor::empty(column.dtype, shape);
  const size_t element = element_size(column.dtype);
  auto* next = static_cast<std::byte*>(part.data());
  for (const int64_t row : rows) {
    auto* const first =
        static_cast<std::byte*>(whole.data()) + column.starts[row] * width * element_size(whole.dtype());
    const Tensor own = converted_to(
        column.dtype, {column.data.name, Tensor::wrap(first, whole.dtype(), {length_of(row) * width})});
    next = std::copy_n(static_cast<const std::byte*>(own.data()), own.numel() * element, next);
    if (length_of(row) < longest && !column.padding.defined())
      fail(
          "{} differs in length, and its padding would count in the loss\n  use a batch size of 1, and "
          "--accumulate",
          column.data.name);
    for (int64_t left = (longest - length_of(row)) * width; left > 0; --left)
      next = std::copy_n(static_cast<const std::byte*>(column.padding.data()), element, next);
  }
  return part;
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
    const Column& column = columns_[at];
    (at < input_count_ ? batch.inputs[at] : batch.target) =
        column.starts.empty()
            ? converted_to(column.dtype, {column.data.name, rows_of(column.data.tensor, rows)})
            : padded_rows(column, rows);
  }
  return batch;
}

std::string Batches::Impl::settings() const {
  uint32_t checksum = 0;
  for (const Column& column : columns_) {
    checksum = add_to_checksum(checksum, column.data.tensor);
    if (!column.starts.empty())
      checksum = add_to_checksum(checksum, Tensor::of(column.starts, {std::ssize(column.starts)}));
    if (column.padding.defined()) checksum = add_to_checksum(checksum, column.padding);
  }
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
