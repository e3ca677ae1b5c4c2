// The operators whose results depend on data. Their definitions give each such size or value a fresh symbol,
// and these bound it in terms of the operands.
#include "check/handler.h"
#include "formats/strings.h"
#include "ops/elementwise/promotion.h"
#include "ops/layout/factories.h"

namespace taper {
namespace {

bool finds_positions(std::string_view name, const Schema& /*schema*/) {
  return find_word("aten::nonzero aten::nonzero_numpy aten::argwhere aten::where ", name) >= 0;
}

bool is_unique(std::string_view name, const Schema& /*schema*/) {
  return starts_with(name, "aten::unique") || starts_with(name, "aten::_unique");
}

bool reads_value(std::string_view name, const Schema& /*schema*/) {
  return find_word("aten::item aten::_local_scalar_dense ", name) >= 0;
}

Answer bounded_by(const FakeCall& call, SymInt at_most) {
  const Device device = common_device(call.operands());
  return {call.run(), device, at_most};
}

std::optional<Answer> within_elements(const FakeCall& call) {
  Shape shape;
  for (const FakeCall::Operand& operand : call.operands())
    shape = broadcast_shapes(shape, operand.tensor.shape());
  return bounded_by(call, product(shape));
}

std::optional<Answer> within_slices(const FakeCall& call) {
  const Value x = call.arg("self").tensor();
  const Arg dim = call.arg("dim");
  return bounded_by(call, dim.is_none() || x.rank() == 0 ? x.numel() : x.size(dim.integer()));
}

std::optional<Answer> within_dtype(const FakeCall& call) {
  const DType dtype = call.arg("self").tensor().dtype();
  if (!is_integer(dtype) || dtype == DType::kInt64) return std::nullopt;
  const Arg value = call.run();
  require(value.number() >= lowest_of(dtype), "the value is outside {}", dtype);
  return Answer{value, {}, highest_of(dtype).as_int()};
}

}  // namespace

extern constexpr Handler kNonzeroHandler = handler(
    "nonzero", "bounds the fresh size by the operand's elements", within_elements, finds_positions, -1);
extern constexpr Handler kMaskedSelectHandler =
    handler("masked_select", "bounds the fresh size by the broadcast elements", within_elements,
            "aten::masked_select");
extern constexpr Handler kUniqueHandler =
    handler("unique", "bounds the fresh size by the elements or slices that are compared", within_slices,
            is_unique, -1);
extern constexpr Handler kItemHandler =
    handler("item", "bounds the fresh value by a narrow integer dtype, and declines for other dtypes",
            within_dtype, reads_value, -1);

}  // namespace taper
