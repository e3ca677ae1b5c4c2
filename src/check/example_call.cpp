#include "check/example_call.h"

#include <array>
#include <random>

#include "check/fake_caller.h"
#include "formats/strings.h"
#include "taper/error.h"

namespace taper {
namespace {

constexpr int kGuesses = 6000;

// Each makes up one call. The first ones are the plainest, and later ones stray from those more often.
class Guess {
 public:
  explicit Guess(int number)
      : random_(number + 1), strays_(number >= std::ssize(kRanks)), rank_(kRanks[number % kRanks.size()]) {}

  bool strays() { return strays_ && random_() % rarity_ == 0; }

  FakeArg argument(const Param& param) {
    const size_t length = param.length > 0 ? param.length : pick<size_t>({list_length_, 1, 2, 4, 3, 6});
    switch (param.kind) {
      case Param::Kind::kTensor:
        if (!param.list) return tensor(param.name);
        return std::vector(pick<size_t>({2, 1, 4}), tensor(param.name));
      case Param::Kind::kInt: return param.list ? FakeArg(integers(param.name, length)) : integer(param.name);
      case Param::Kind::kBool: return param.list ? FakeArg(Sizes(length, 1)) : strays();
      case Param::Kind::kFloat:
      case Param::Kind::kScalar:
        return param.list ? FakeArg(std::vector(length, 2.0)) : pick({0.5, 2.0, 1.0});
      case Param::Kind::kString:
        return pick<std::string>({"sum", "same", "ij,jk->ik", "floor", "ij", "fro", "prod"});
      case Param::Kind::kDType: return pick({DType::kFloat64, DType::kInt8});
      case Param::Kind::kDevice: return std::string("cpu");
      default: return {};
    }
  }

 private:
  static constexpr std::array<size_t, 6> kRanks = {2, 4, 3, 1, 5, 0};

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[strays() ? random_() % choices.size() : 0];
  }

  FakeTensor tensor(std::string_view name) {
    DType usual = contains(name, "ind") || contains(name, "offsets") ? DType::kInt64 : DType::kFloat32;
    if (contains(name, "mask") || name == "condition") usual = DType::kBool;
    const bool is_gated = name == "params" || starts_with(name, "w_");
    FakeTensor made{strays() ? pick({DType::kInt64, DType::kInt8, DType::kComplex64, DType::kBool}) : usual,
                    Sizes(is_gated ? 2 : pick<size_t>({rank_, 1, 1, 2, 0, 3}), 2)};
    // The weights of a recurrent layer have rows for each of its gates.
    if (is_gated) made.shape[0] = std::array{2, 6, 8}[gates_];
    if (!is_gated && !made.shape.empty()) made.shape[0] = name == "hx" ? pick({1, 2}) : pick({2, 1, 1, 4});
    return made;
  }

  Size integer(std::string_view name) {
    if (name == "dim1") return pick({1, 0});
    return contains(name, "dim") || contains(name, "padding") ? pick({0, 1}) : pick({1, 2, 0, 4});
  }

  Sizes integers(std::string_view name, size_t length) {
    Sizes items(length, contains(name, "size") || contains(name, "shape") ? pick({2, 1, 4}) : integer(name));
    for (size_t at = 0; contains(name, "dim") && at < length; ++at)
      items[at] = static_cast<int64_t>(length - 1 - at);
    return items;
  }

  std::mt19937 random_;
  bool strays_;
  size_t rank_;
  size_t gates_ = random_() % 3;
  size_t rarity_ = 3 + random_() % 8;
  size_t list_length_ = strays_ && rank_ > 2 && random_() % 2 == 0 ? rank_ - 2 : rank_;
};

}  // namespace

std::string example_decomposition(const Catalog& catalog, const HandlerTable& handlers, const Operator& op) {
  const Schema schema = parse_schema(op.schema);
  for (int number = 0; number < kGuesses; ++number) {
    Guess guess(number);
    FakeMode::Keywords args;
    for (const Param& param : schema.args) {
      const bool is_optional = !param.fallback.empty() || param.optional;
      const bool is_given = !is_optional || (!param.is_placement() && guess.strays());
      if (is_given || param.fallback.empty())
        args.emplace_back(param.name, is_given ? guess.argument(param) : FakeArg());
    }
    try {
      std::string graph;
      FakeCaller(catalog, handlers).call(op.name(), {}, args, &graph);
      return graph;
    } catch (const Error&) {
      continue;
    }
  }
  return {};
}

}  // namespace taper
