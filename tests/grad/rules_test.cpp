// Every gradient rule equals central differences in float64.
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <set>
#include <string>

#include "fake/resolve.h"
#include "grad/reverse.h"
#include "grad/rule.h"
#include "graph/body.h"
#include "lower/lowered.h"
#include "ops/control_flow.h"
#include "ops/products/matmul.h"
#include "ops/sizes.h"
#include "taper/error.h"

namespace taper {
namespace {

using X = const std::vector<Value>&;
using Sizes = std::vector<int64_t>;

// Inputs are uniform in [low, high).
struct Row {
  std::vector<Sizes> shapes;
  Value (*function)(X);
  double low = -2;
  double high = 2;
};

// Any operator, with defaults for the arguments left out. Its float results are joined in one vector.
Value op(std::string_view name, std::initializer_list<Arg> given) {
  const Operator& found = *Tracer::current().catalog().find_operator(name);
  const Schema schema = parse_schema(found.schema);
  std::vector<Arg> args(given);
  while (std::ssize(args) < schema.args.count) args.push_back(default_of(schema.args.items[args.size()]));
  const Arg results = call_boxed(found, args);
  std::vector<Value> parts;
  for (const Arg& result : results.flat()) {
    if (is_float(result.tensor().dtype())) parts.push_back(flatten(result.tensor()));
  }
  return results.flat().size() == 1 ? results.tensor() : concat(parts, 0);
}

Value each(std::initializer_list<const char*> names, std::initializer_list<Arg> args) {
  std::vector<Value> parts;
  for (const char* name : names) parts.push_back(flatten(op(name, args)));
  return concat(parts, 0);
}

Value indices(SymInt count, int64_t below) { return fmod(iota(count) * 2, below); }
Value with_zeros(Value x) { return x * (reshape(indices(x.numel(), 7), x.shape()) != 4); }

// Its other results have no gradient.
Value normalized(std::string_view name, X x, bool training) {
  const Value ones = full({3}, 1, DType::kFloat64);
  const Value y = op(name, {x[0], x[1], x[2], ones, ones, training, 0.1, 1e-5, false});
  return slice(flatten(y), 0, 0, x[0].numel());
}

Value bags(std::string_view name, Value table, int mode) {
  return op(name, {table, indices(6, 5), iota(3) * 2, false, mode, false});
}

Value branches(Value predicate, X operands) {
  const auto body = [&](bool first) -> const Body& {
    BodyScope scope;
    const Value a = scope.add_input(operands[0].type());
    const Value b = scope.add_input(operands[1].type());
    Tracer::current().graph().outputs = {first ? sin(a) * b : exp(b)};
    return scope.finish();
  };
  return cond(predicate, body(true), body(false), operands)[0];
}

// Over the first, with the second carried.
Value steps(X operands) {
  const Body& step = [&]() -> const Body& {
    BodyScope scope;
    const Value x = scope.add_input(operands[1].type());
    const Value carried = scope.add_input(operands[1].type());
    const Value whole = scope.add_input(operands[2].type());
    Tracer::current().graph().writes = {{carried, sin(carried * whole + x)}};
    Tracer::current().graph().outputs = {carried * x * whole};
    return scope.finish();
  }();
  const Values results = scan(step, operands, 1);
  return concat({results[0], flatten(results[1])}, 0);
}

// They end before the last row and column of an image of 6 by 6, where ps_roi_pool's gradient is not the true
// one.
Value two_rois() {
  return reshape(cast(iota(10), DType::kFloat64) * indices(10, 5) * 0.1, {2, 5}) * (iota(5) > 0);
}

// clang-format off
const std::vector<Row> kRows = {
  {{{2, 3}, {3}}, [](X x) { return (x[0] + x[1]) * (x[0] - x[1]) / (abs(-x[1]) + 1); }},
  {{{2, 3}, {3}}, [](X x) { return each({"aten::fmod.Tensor", "aten::pow.Tensor_Tensor", "aten::hypot", "aten::nextafter"}, {x[0], x[1]}); }, 0.5, 3},
  {{{3}, {3}}, [](X x) { return op("taper::hypot", {x[0], x[1]}); }},
  {{{2, 3}, {3}}, [](X x) { return each({"aten::maximum", "aten::minimum", "aten::atan2", "aten::clamp_min.Tensor", "aten::clamp_max.Tensor"}, {x[0], x[1]}); }},
  {{{9}, {9}, {9}}, [](X x) { return each({"aten::clamp.Tensor", "aten::clip.Tensor"}, {x[0], x[1], x[2]}); }},
  {{{9}}, [](X x) { return each({"aten::clamp", "aten::clip", "aten::hardtanh"}, {x[0], -1, 0.5}); }},
  {{{9}}, [](X x) { return each({"aten::clamp_min", "aten::clamp_max", "aten::celu", "aten::elu", "aten::softplus"}, {x[0], 0.5}); }},
  {{{5}, {5}}, [](X x) { return x[0] * each({"aten::div.Tensor_mode"}, {x[0], x[1], std::string_view("floor")}) + each({"aten::divide.Tensor_mode"}, {x[0], x[1], {}}); }},
  {{{7}}, [](X x) { return where(x[0] > 0, rounded(x[0]) * floor(x[0] + 2), x[0] * round(x[0])); }},
  {{{7}}, [](X x) { return each({"aten::exp", "aten::expm1", "aten::sin", "aten::cos", "aten::tanh", "aten::sinh", "aten::cosh", "aten::erf", "taper::erfcx"}, {x[0]}); }},
  {{{7}}, [](X x) { return each({"aten::sqrt", "aten::log", "aten::log1p", "aten::acosh", "aten::arccosh", "taper::log_gamma", "taper::digamma"}, {x[0]}); }, 1.2, 4},
  {{{7}}, [](X x) { return each({"aten::erfinv", "taper::normal_quantile"}, {x[0]}); }, 0.1, 0.9},
  {{{7}}, [](X x) { return each({"taper::hurwitz_zeta", "taper::lower_gamma", "taper::upper_gamma"}, {full_like(x[0], 2.5), x[0]}); }, 0.5, 4},
  {{{7}}, [](X x) { return op("taper::scaled_bessel_i", {x[0], cast(indices(7, 3) == 1, DType::kFloat64)}); }},
  {{{24}}, [](X x) { return each({"aten::relu", "aten::relu6", "aten::hardsigmoid", "aten::hardswish", "aten::sigmoid", "aten::silu", "aten::gelu", "aten::selu", "aten::leaky_relu"}, {x[0]}); }, -8, 8},
  {{{3, 4}}, [](X x) { return each({"aten::softmax.int", "aten::log_softmax.int", "aten::_safe_softmax", "aten::max.dim", "aten::min.dim", "aten::cumsum", "aten::logcumsumexp"}, {x[0], 0}); }},
  {{{2, 3}, {2, 3}}, [](X x) { return op("aten::binary_cross_entropy", {x[0], x[1]}); }, 0.1, 0.9},
  {{{3, 4}}, [](X x) { return each({"aten::amax", "aten::amin", "aten::logsumexp", "aten::sum.dim_IntList"}, {x[0], Ints{1}}); }},
  {{{3, 4}}, [](X x) { return each({"aten::max", "aten::min"}, {x[0]}); }},
  {{{3, 5}}, [](X x) { return each({"aten::prod.dim_int", "aten::cumprod"}, {with_zeros(x[0]), 1}); }},
  {{{4, 4}}, [](X x) { return concat({main_diagonal(x[0]), flatten(window(transpose(x[0], 0, 1), 0, 2, 1, 2))}, 0); }},
  {{{9}}, [](X x) { return slice(x[0], 0, 0, 3) * slice(x[0], 0, 4, 3) * slice(x[0], 0, 4, 3) * slice(x[0], 0, 5, 3) * slice(x[0], 0, 8, 3, -2); }},
  {{{5}, {2}}, [](X x) { return checked(insert_slice(x[0], x[1], 0, 1, 2), x[0] < 9, ""); }},
  {{{5}, {4}}, [](X x) { return gather(scatter(x[0], 0, indices(4, 5), x[1]), 0, indices(8, 5)); }},
  {{{4}, {7}}, [](X x) { return scatter(x[0], 0, indices(7, 3), x[1], Combine::kSum) * scatter(x[0], 0, indices(7, 3), x[1], Combine::kMax); }},
  {{{4}, {7}}, [](X x) { return scatter(x[0], 0, indices(7, 3), with_zeros(x[1]), Combine::kProduct); }},
  {{{5, 3}}, [](X x) { return op("aten::embedding", {x[0], indices(7, 5)}); }},
  {{{5, 3}}, [](X x) { return bags("aten::embedding_bag", x[0], 2) * bags("aten::_embedding_bag", x[0], 1); }},
  {{{5, 3}}, [](X x) { return op("aten::embedding_bag.padding_idx", {x[0], indices(6, 5), iota(3) * 2, false, 2, false, {}, false, 2}); }},
  {{{2, 3, 4}, {2, 4, 2}, {5, 2}}, [](X x) { return op("aten::linear", {op("aten::bmm", {x[0], x[1]}), x[2]}); }},
  {{{1, 4, 3, 2}, {1, 2, 4, 2}, {1, 2, 4, 3}, {3, 4}}, [](X x) { return op("aten::scaled_dot_product_attention", {x[0], x[1], x[2], x[3], 0.0, true, {}, true}); }},
  {{{2, 5}, {5}, {5}}, [](X x) { return op("aten::layer_norm", {x[0], Ints{5}, x[1], x[2]}); }},
  {{{2, 3, 2}, {3}, {3}}, [](X x) { return normalized("aten::batch_norm", x, true) * normalized("aten::native_batch_norm", x, false); }},
  {{{2, 3, 2}, {3}, {3}}, [](X x) { return normalized("aten::_native_batch_norm_legit", x, true) * normalized("aten::_native_batch_norm_legit_functional", x, true); }},
  {{{2, 4, 5, 6}, {4, 2, 3, 2}, {4}}, [](X x) { return op("aten::conv2d", {x[0], x[1], x[2], Ints{2, 1}, Ints{1, 2}, Ints{1, 2}, 2}); }},
  {{{1, 2, 6, 7}, {2, 1, 2, 1}}, [](X x) { return op("aten::conv2d", {x[0], x[1], {}, Ints{2, 3}, Ints{1}, Ints{2, 1}, 2}); }},
  {{{1, 2, 5, 5}}, [](X x) { return each({"aten::max_pool2d", "aten::avg_pool2d"}, {x[0], Ints{3}, Ints{2}, Ints{1}}); }},
  {{{1, 2, 5, 5}}, [](X x) { const Value y = op("aten::max_pool2d", {x[0], Ints{3}, Ints{2}}); return differentiate({{y}}, {{y * y}}, x)[0]; }},
  {{{1, 2, 5, 6}}, [](X x) { return op("aten::avg_pool2d", {x[0], Ints{2, 4}, Ints{2, 4}, Ints{1, 0}}); }},
  {{{1, 3, 3, 3}}, [](X x) { return each({"aten::max_pool3d", "aten::max_pool3d_with_indices"}, {x[0], Ints{2}, Ints{1}}); }},
  {{{3, 2, 2, 12}, {2, 12, 2}, {2, 2, 2}, {2, 2, 3}, {2, 2, 3}}, [](X x) { return op("taper::lstm_steps", {x[0], x[1], x[2], x[3], x[4]}); }},
  {{{3, 2, 2, 6}, {2, 6, 2}, {2, 2, 2}, {2, 2}}, [](X x) { return op("taper::gru_steps", {x[0], x[1], x[2], x[3]}); }},
  {{{3, 4}, {}}, [](X x) { return op("aten::index_fill.int_Tensor", {x[0], 1, indices(3, 4), x[1]}); }},
  {{{2, 3, 3}, {2, 3, 2}}, [](X x) { return op("aten::linalg_solve", {x[0], x[1]}); }},
  {{{3, 5}}, [](X x) { return each({"aten::linalg_cholesky", "aten::linalg_eigh"}, {op("aten::linear", {x[0], x[0]})}); }},
  {{{3, 4}}, [](X x) { return op("aten::linalg_svdvals", {x[0]}); }},
  {{{2, 3, 5}}, [](X x) { return each({"aten::_linalg_svd", "aten::linalg_qr", "aten::qr", "aten::pinverse"}, {x[0]}); }},
  {{{5, 3}}, [](X x) { return each({"aten::_linalg_svd", "aten::linalg_qr", "aten::pinverse"}, {x[0]}); }},
  {{{4, 2}, {2, 5}}, [](X x) { return op("aten::pinverse", {matmul(x[0], x[1]), 1e-9}); }, 0.5, 3},
  {{{2, 3, 3}}, [](X x) { return each({"aten::linalg_svd", "aten::matrix_exp"}, {x[0]}); }},
  {{{4, 3}, {3}, {3}}, steps},
  {{{2, 6}, {2, 6}}, [](X x) { return op("taper::fft", {x[0], x[1], 4}); }},
  {{{3, 2, 2, 2}, {2, 2, 2}, {2, 2, 2}}, [](X x) { return op("taper::rnn_steps", {x[0], x[1], x[2], true}) + op("taper::rnn_steps", {x[0], x[1], x[2], false}); }},
  {{{8}}, [](X x) { return op("taper::strided", {x[0], Ints{3, 2}, Ints{1, 2}, 1}); }},
  {{{3}, {3}}, [](X x) { return branches(select(x[0], 0, 0) < 9, x) * branches(select(x[0], 0, 0) > 9, x); }},
  {{{3, 3}, {3, 2}}, [](X x) { const Value factor = op("aten::tril", {x[0]}); return matmul(op("aten::cholesky_inverse", {factor}), op("aten::cholesky_solve", {x[1], factor})); }, 1, 2},
  {{{1, 4, 6, 6}}, [](X x) { return each({"torchvision::roi_pool", "torchvision::ps_roi_pool"}, {x[0], two_rois(), 1.0, 2, 2}); }},
  {{{1, 4, 6, 6}}, [](X x) { return op("torchvision::roi_align", {x[0], two_rois(), 1.5, 2, 3, 2, true}); }},
  {{{6, 4}, {6}}, [](X x) { return take(x[0], 0, op("torchvision::nms", {x[0], x[1], 0.1})); }},
  {{{4}}, [](X x) { return op("taper::straight_through", {x[0] * 1 + 3, x[0]}); }},
};
// clang-format on

const std::vector<const Entry*>& all_entries() {
  static const auto entries = [] {
    std::vector<const Entry*> both(linked_gradients().begin(), linked_gradients().end());
    both.insert(both.end(), linked_registry().begin(), linked_registry().end());
    return both;
  }();
  return entries;
}

// The function's results, each with a weight of its own, added up.
Value objective(const Row& row, X inputs) {
  const Value y = flatten(row.function(inputs));
  return sum(y * cos(cast(iota(y.numel()), DType::kFloat64)), {});
}

void check_row(const Row& row, std::set<const Operator*>& used) {
  std::mt19937 random(row.shapes[0].back());
  std::vector<Tensor> inputs;
  for (const Sizes& shape : row.shapes) {
    inputs.push_back(Tensor::empty(DType::kFloat64, shape));
    for (double& x : inputs.back().values<double>())
      x = row.low + (row.high - row.low) * static_cast<double>(random()) / 0x1p32;
  }
  const Lowered forward([&](X x) { return std::vector{objective(row, x)}; }, inputs, all_entries());
  const auto backward = [&](X x) {
    const Value total = objective(row, x);
    for (const Node* node : Tracer::current().graph().nodes) used.insert(node->op);
    std::vector<Value> gradients = differentiate({{total}}, {{full_like(total, 1)}}, x);
    for (size_t at = 0; at < x.size(); ++at) accumulate(gradients[at], full_like(x[at], 0));
    return gradients;
  };
  const std::vector<Tensor> gradients = Lowered(backward, inputs, all_entries()).run();

  constexpr double kStep = 1e-6;
  for (size_t input = 0; input < inputs.size(); ++input) {
    for (int64_t at = 0; at < inputs[input].numel(); ++at) {
      double& x = inputs[input].values<double>()[at];
      const double middle = x;
      const auto value_at = [&](double moved) { return x = moved, forward.run()[0].values<double>()[0]; };
      const double slope = (value_at(middle + kStep) - value_at(middle - kStep)) / (2 * kStep);
      x = middle;
      ASSERT_NEAR(gradients[input].values<double>()[at], slope, 1e-6 * (1 + std::abs(slope)))
          << "input " << input << ", element " << at;
    }
  }
}

TEST(GradientRules, EachEqualsFiniteDifferences) {
  std::set<const Operator*> used;
  for (size_t at = 0; at < kRows.size(); ++at) {
    SCOPED_TRACE("row " + std::to_string(at));
    EXPECT_NO_THROW(check_row(kRows[at], used));
  }
  for (const Entry* entry : linked_gradients()) {
    if (entry->kind != Entry::Kind::kGradient) continue;
    if (static_cast<const Gradient*>(entry)->apply == give_nothing) continue;
    if (entry->op->name() == "aten::as_strided_scatter") continue;  // PyTorch's is not the true one
    if (entry->op->name() == "taper::noted_lstm") continue;         // it is in float32 alone
    EXPECT_TRUE(used.contains(entry->op)) << "no row checks the rule of " << entry->op->name();
  }
}

TEST(GradientRules, DetachStopsThem) {
  const auto backward = [](X x) {
    const Value y = x[0] * op("aten::detach", {x[0] * x[0]});
    return differentiate({{y}}, {{full_like(y, 1)}}, x);
  };
  // The whole derivative would be 27.
  EXPECT_EQ(Lowered(backward, {Tensor::scalar(3.0)}, all_entries()).run()[0].values<double>()[0], 9);
}

TEST(GradientRules, AllThatAreMissingAreNamedAtOnce) {
  const auto backward = [](X x) {
    const Value y = op("taper::airy_ai", {op("taper::lower_gamma", {x[0], x[0]})});
    return differentiate({{y}}, {{y}}, x);
  };
  try {
    const Lowered lowered(backward, {Tensor::scalar(1.0)}, all_entries());
    FAIL();
  } catch (const Error& error) {
    for (const char* name : {"taper::airy_ai", "taper::lower_gamma"})
      EXPECT_NE(std::string(error.what()).find(name), std::string::npos) << error.what();
  }
}

}  // namespace
}  // namespace taper
