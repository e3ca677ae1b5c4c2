// The operators whose results do not simply lie where their operands do.
#include <algorithm>
#include <vector>

#include "check/handler.h"
#include "formats/strings.h"

namespace taper {
namespace {

bool is_among(const char* bases, std::string_view name) {
  return strip_prefix(name, "aten::") && find_word(bases, take_until(name, ".")) >= 0;
}

bool takes_device(std::string_view /*name*/, const Schema& schema) {
  return schema.results.count > 0 && std::ranges::count(schema.args, Param::Kind::kDevice, &Param::kind) > 0;
}

bool is_like(std::string_view name, const Schema& schema) {
  const std::string_view base = take_until(name, ".");
  return takes_device(base, schema) && (base.ends_with("_like") || base.starts_with("aten::new_"));
}

bool is_conversion(std::string_view name, const Schema& /*schema*/) {
  return is_among("to _to_copy type_as ", name);
}

// The others give a shape, a content to copy, or lengths that PyTorch keeps on the CPU.
bool is_led_by_first(std::string_view name, const Schema& schema) {
  return std::ranges::count(schema.args, "batch_sizes", &Param::name) > 0 ||
         is_among(
             "copy _foreach_copy expand_as view_as reshape_as resize_as is_same_size tensor_split "
             "_pack_padded_sequence ctc_loss _ctc_loss ",
             name);
}

bool is_indexing(std::string_view name, const Schema& /*schema*/) {
  return is_among("index index_put _index_put_impl _unsafe_index _unsafe_index_put ", name);
}

Device first_device(const FakeCall& call) {
  return common_device(call.operands().first(call.operands().empty() ? 0 : 1));
}

std::optional<Answer> on_named_device(const FakeCall& call) {
  const Arg device = call.arg("device");
  if (device.kind() != Arg::Kind::kDevice) return std::nullopt;
  return Answer{call.run(), device.device()};
}

std::optional<Answer> on_first_device(const FakeCall& call) { return Answer{call.run(), first_device(call)}; }

std::optional<Answer> on_named_or_first_device(const FakeCall& call) {
  const std::optional<Answer> named = on_named_device(call);
  return named ? named : on_first_device(call);
}

std::optional<Answer> on_target_device(const FakeCall& call) {
  if (call.arg("other").is_none()) return on_named_or_first_device(call);
  return Answer{call.run(), call.operands().back().device};
}

std::optional<Answer> on_indexed_device(const FakeCall& call) {
  std::vector<FakeCall::Operand> bound;
  SymInt selected = 0;
  for (const FakeCall::Operand& operand : call.operands()) {
    const bool is_index = operand.parameter == "indices";
    if (!is_index || !operand.device.is_cpu()) bound.push_back(operand);
    if (is_index && is_mask_type(operand.tensor.dtype()))
      selected = symbolic_max(selected, operand.tensor.numel());
  }
  const Device device = common_device(bound);
  return Answer{call.run(), device, selected};
}

}  // namespace

extern constexpr Handler kConstructorHandler =
    handler("constructor", "puts the result on the device that the call names, and declines if it names none",
            on_named_device, takes_device, -3);
extern constexpr Handler kLikeHandler =
    handler("like", "puts the result on the device that the call names, or else on its template's",
            on_named_or_first_device, is_like, -2);
extern constexpr Handler kConversionHandler =
    handler("conversion", "moves the result to the device that the call names, or to the other tensor's",
            on_target_device, is_conversion, -2);
extern constexpr Handler kFirstOperandHandler =
    handler("first_operand", "puts the result with the first operand, wherever the others are",
            on_first_device, is_led_by_first, -2);
extern constexpr Handler kIndexingHandler =
    handler("indexing", "lets indices stay on the CPU, and bounds what a mask selects by its size",
            on_indexed_device, is_indexing, -2);

}  // namespace taper
