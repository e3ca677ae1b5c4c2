// Prints size expressions as Python would write them.
#include <bit>

#include "core/sizes/symbols.h"

namespace taper {
namespace {

// Rows share their operands, so the full text could be exponentially long.
constexpr size_t kMaxExpressionText = 200;

enum Binding { kComparison, kSum, kProduct, kAtom };

// @ and # stand for the operands. One pattern for each ExprOp from kOpaque on.
constexpr std::string_view kPatterns =
    "@;@ + #;@*#;@//#;min(@, #);max(@, #);@ == 0;@ >= 0;pow(@, #);(@ & #);@;floor(@);trunc(@);round(@);@ < "
    "#;@ == #;"
    "float(@);(@ + #);(@*#);(@/#);pow(@, #);min(@, #);max(@, #);";

std::string_view pattern_of(ExprOp op) {
  std::string_view rest = kPatterns;
  for (auto skip = static_cast<int>(ExprOp::kOpaque); skip < static_cast<int>(op); ++skip) {
    rest.remove_prefix(rest.find(';') + 1);
  }
  return rest.substr(0, rest.find(';'));
}

Binding binding_of(ExprOp op) {
  if (op == ExprOp::kAdd || op == ExprOp::kOpaque || op == ExprOp::kWrap) return kSum;
  if (op == ExprOp::kMul || op == ExprOp::kFloorDiv) return kProduct;
  return op == ExprOp::kIsZero || op == ExprOp::kIsNonNegative ? kComparison : kAtom;
}

void print(std::string& out, SymInt size, Binding context, int depth) {
  if (size.is_constant()) return append(out, "{}", size.bits());
  const Symbols& symbols = Symbols::current();
  const Expr expr = symbols.expr(size);
  if (expr.op == ExprOp::kSymbol) return append_text(out, symbols.facts(size).name);
  if (expr.op == ExprOp::kLiteral) return append_text(out, std::bit_cast<double>(expr.a.bits()));
  if (out.size() > kMaxExpressionText || depth > 32) return append_text(out, "...");

  const Binding binding = binding_of(expr.op);
  const bool negation = expr.op == ExprOp::kMul && expr.a.is(-1);
  const bool enclosed = binding < context || (expr.op == ExprOp::kFloorDiv && context == kProduct);
  if (enclosed) out += '(';
  for (const char letter : negation ? "-#" : pattern_of(expr.op)) {
    if (letter != '@' && letter != '#') {
      out += letter;
      continue;
    }
    const size_t start = out.size();
    const Binding inner = binding == kProduct ? kProduct : kSum;
    print(out, letter == '@' ? expr.a : expr.b, letter == '#' && expr.op == ExprOp::kFloorDiv ? kAtom : inner,
          depth + 1);
    if (expr.op == ExprOp::kAdd && letter == '#' && out[start] == '-') out.replace(start - 2, 3, "- ");
  }
  if (enclosed) out += ')';
}

}  // namespace

void append_text(std::string& out, SymInt size) {
  std::string own;
  print(own, size, kComparison, 0);
  out += own;
}

void append_text(std::string& out, std::span<const SymInt> shape) {
  out += '[';
  append_list(out, shape);
  out += ']';
}

}  // namespace taper
