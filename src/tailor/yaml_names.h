// How selected_operators.yaml spells dtypes and entries.
#pragma once

#include <string>
#include <string_view>

#include "core/text.h"
#include "tailor/selection.h"

namespace taper::tailor {

// Among the build_features of a list whose kernel_metadata names each kernel that its operators need.
inline constexpr std::string_view kClosedFeature = "taper::closed";

// For a build with --int8. It may also stand among the operators.
inline constexpr const char* kInt8Feature = "taper::use_int8";

// Beside kClosedFeature. Another taper may lower the same operators to other kernels.
std::string writer_feature();

inline std::string scalar_type_of(const Entry& entry) {
  return std::string(entry.dtype ? spell(*entry.dtype, Spelling::kScalarType) : "Any");
}

// The key in kernel_metadata: the operator's name, with the result's dtype for a loop that changes it.
inline std::string kernel_tag_of(const Entry& entry) {
  const auto* loop = entry.kind == Entry::Kind::kLoop ? static_cast<const Loop*>(&entry) : nullptr;
  if (loop == nullptr || loop->result == entry.dtype) return std::string(entry.op->name());
  return text("{}->{}", entry.op->name(), spell(loop->result, Spelling::kScalarType));
}

// The rule of an operator that only gradients use, which is_used_for_training cannot tell from that operator.
inline bool is_second_gradient(const Entry& entry) {
  return entry.kind == Entry::Kind::kGradient && source_of(*entry.op) == Source::kGradients &&
         name_of(entry).starts_with("taper::");
}

// One of those, a fusion or a special path among the build_features.
inline std::string feature_of(const Entry& entry) { return text("taper::{}", symbol_of(entry).substr(1)); }

}  // namespace taper::tailor
