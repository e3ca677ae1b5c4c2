#include "generate/decoder.h"

#include <algorithm>
#include <numeric>

#include "api/programs.h"
#include "core/element.h"
#include "core/fail.h"

namespace taper {
namespace {

// [n], [1, n] and so on, where the batch may be dynamic.
bool can_be_one_row(const Port& port) {
  const size_t leading = std::max<size_t>(port.shape.size(), 1) - 1;
  return is_integer(port.dtype) &&
         std::ranges::all_of(std::span(port.shape).first(leading),
                             [](const Dimension& size) { return size.min <= 1 && size.max >= 1; });
}

bool is_named_as_positions(const Port& port) { return port.name.find("pos") != std::string::npos; }

Tensor row_for(const Port& port, std::span<const int64_t> numbers) {
  Ints shape = Ints::filled(std::ssize(port.shape), 1);
  if (!shape.empty()) shape.back() = std::ssize(numbers);
  Tensor row = Tensor::empty(port.dtype, Extents(shape.data(), shape.size()));
  for (int64_t at = 0; at < row.numel(); ++at) {
    if (!write_element(row, at, Number(numbers[at])))
      fail("input '{}' is {}, which cannot hold {}", port.name, port.dtype, numbers[at]);
  }
  return row;
}

}  // namespace

Decoder::Decoder(Session::Impl& session, std::span<const NamedTensor> fixed) : session_(session) {
  const Signature& signature = session.model->signature;
  for (const Port& port : signature.ports()) {
    if (std::ranges::count(fixed, port.name, &NamedTensor::name) > 1)
      fail("input '{}' is given twice", port.name);
    const auto given = std::ranges::find(fixed, port.name, &NamedTensor::name);
    inputs_.push_back(given != fixed.end() ? given->tensor : Tensor());
  }
  find_ports();
  if (has_cache())
    cache_ =
        cache_use_of(*session.model, positions_port_ != kNoPort ? signature.position(positions_port_) : -1);
}

void Decoder::find_ports() {
  const Signature& signature = session_.model->signature;
  bool fits = true;
  for (size_t at = 0; at < inputs_.size(); ++at) {
    if (inputs_[at].defined()) continue;
    const Port& port = signature.ports()[at];
    size_t& role = is_named_as_positions(port) ? positions_port_ : ids_port_;
    fits = fits && role == kNoPort && can_be_one_row(port);
    role = at;
  }
  if (fits && ids_port_ != kNoPort && !signature.ports()[ids_port_].shape.empty()) return;
  fail(
      "generation gives a model one row of ids, and their positions to an input with 'pos' in its name. Any "
      "other input must be among the options' inputs. The program '{}' takes {}",
      session_.model->archive.program_name(), signature.describe());
}

bool Decoder::takes(std::string_view input) const {
  return std::ranges::count(session_.model->signature.ports(), input, &Port::name) > 0;
}

void Decoder::require_logits() const {
  const std::vector<Port>& outputs = session_.model->outputs;
  if (outputs.empty() || outputs[0].is_none || outputs[0].shape.empty() || !is_float(outputs[0].dtype) ||
      is_complex(outputs[0].dtype)) {
    fail(
        "the first output of the program '{}' must be logits: floats, with one for each id in the last "
        "dimension",
        session_.model->archive.program_name());
  }
}

int64_t Decoder::capacity() const { return has_cache() ? cache_.slots : length().max; }

Session::Impl& Decoder::variant_for(Logits wanted, int64_t count) {
  if (wanted == Logits::kLast && count == 1) return session_;
  std::unique_ptr<Session::Impl>& variant = variants_[static_cast<size_t>(wanted)];
  if (variant == nullptr) {
    variant = joined(session_.model, session_.state);
    variant->variant = with_logits(wanted, variant->variant);
  }
  return *variant;
}

void Decoder::prepare(std::span<const int64_t> ids, int64_t position, Logits wanted) {
  const Signature& signature = session_.model->signature;
  inputs_[ids_port_] = row_for(signature.ports()[ids_port_], ids);
  if (positions_port_ != kNoPort) {
    const Port& port = signature.ports()[positions_port_];
    // An input with room for one number takes the first position.
    std::vector<int64_t> positions(port.shape.empty() || port.shape.back().max == 1 ? 1 : ids.size());
    std::iota(positions.begin(), positions.end(), position);
    inputs_[positions_port_] = row_for(port, positions);
  }
  prepared_ = &variant_for(wanted, std::ssize(ids));
  const BudgetScope scope(session_.model->budget);
  std::vector<int64_t> symbols;
  prepared_->executor_for(signature.bind(inputs_, symbols));
}

Tensor Decoder::run() {
  const std::vector<Tensor> outputs = prepared_->run(inputs_);
  return outputs.empty() ? Tensor() : outputs[0];
}

}  // namespace taper
