#include <fstream>
#include <numeric>

#include "api/named_inputs.h"
#include "api/session_impl.h"
#include "model_fixtures.h"
#include "taper/library.h"
#include "taper/trainer.h"

namespace taper {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

std::string check_fixture(const std::string& name) { return TAPER_FIXTURES "/check/" + name; }

std::string shown(const FakeTensor& fake) {
  std::string out = text("{}[", fake.dtype);
  for (const Size& size : fake.shape) append(out, &size == fake.shape.data() ? "{}" : ", {}", size.text);
  return text("{}] {}", out, fake.device);
}

std::vector<std::string> shown(const std::vector<NamedFake>& fakes) {
  std::vector<std::string> lines;
  lines.reserve(fakes.size());
  for (const NamedFake& fake : fakes) lines.push_back(shown(fake.tensor));
  return lines;
}

std::vector<std::string> problems_of(const Report& report) {
  std::vector<std::string> lines;
  for (const Report::Problem& problem : report.problems)
    lines.push_back(problem.place.node + ": " + problem.message);
  return lines;
}

FakeTensor floats(Sizes shape, const char* device = "cpu") {
  return {DType::kFloat32, std::move(shape), device};
}

template <const auto&... kEntries>
LoadOptions with() {
  const Library listed = library<kEntries...>();
  return {.program = {}, .operators = registry_with({&listed, 1})};
}

template <class... Words>
auto fails_with(const Words&... words) {
  return ThrowsMessage<Error>(AllOf(testing::_, HasSubstr(words)...));
}

// At the batch of 2 that the fixture was exported with, this is right.
TensorType wrong_beyond_two(Value x) { return {x.dtype(), x.shape().with(0, 2 * x.size(0) - 2)}; }
TensorType right_in_disguise(Value x) {
  return {x.dtype(), x.shape().with(0, x.size(0) / 2 + (x.size(0) + 1) / 2)};
}
TensorType wrong_dtype(Value x) { return {DType::kFloat64, x.shape()}; }
Value doubled(Value x) { return x * 2; }

template <auto kFunction>
constexpr Operator kBlur = def<"acme::blur(Tensor x) -> Tensor", kFunction>();
constexpr Operator kSharpen = def<"acme::sharpen(Tensor x) -> Tensor", doubled>();

Value bump(Value x, Values others, std::optional<Value> maybe, Value by, double k) {
  mutate(x, x + k);
  for (const Value other : others) mutate(other, other + k);
  if (maybe) mutate(*maybe, *maybe + k);
  return by * k;
}

void halve(Value x) { mutate(x, x / 2); }

constexpr Operator kBump = def<
    "acme::bump(Tensor(a0!) x, Tensor(a1!)[] others, Tensor(a2!)? maybe, Tensor by, float k=2.) -> Tensor",
    bump>();
constexpr Operator kHalve = def<"acme::halve(Tensor(a0!) x) -> ()", halve>();

TEST(Checking, SizesHaveReadableNamesAndBounds) {
  const Report report = check(check_fixture("selection/model.pt2"));
  EXPECT_THAT(problems_of(report), IsEmpty());
  EXPECT_THAT(shown(report.outputs),
              ElementsAre("float32[x.0 - 1, 3] cpu", "float32[u0] cpu", "int64[u1, 2] cpu", "int64[] cpu"));
  EXPECT_THAT(report.constraints, ElementsAre("x.0 >= 4", "x.0 <= 100"));
  std::vector<std::string> symbols;
  for (const auto& [size, from_data, at_most, place] : report.symbols)
    symbols.push_back(
        text("{} {} {} {} {} {}", size.text, from_data, size.min, size.max, at_most, place.node));
  EXPECT_THAT(symbols, ElementsAre("x.0 0 4 100  ", "u0 1 0 297 3*x.0 - 3 index", "u1 1 0 300 3*x.0 nonzero",
                                   "u2 1 -128 127 127 item"));
}

TEST(Checking, ShapesMayBeGivenInPart) {
  const Report partly =
      check(model_fixture("transformer"), {.fakes = {{"src", floats({3, Size("any", 0), 8})}}});
  EXPECT_THAT(shown(partly.outputs), ElementsAre("float32[3, src.1, 8] cpu"));
  const Report shared = check(model_fixture("guards"), {.fakes = {{"y", floats({10, 2})}}});
  EXPECT_THAT(shown(shared.inputs), ElementsAre("float32[10, 2] cpu", "float32[10, 2] cpu"));
  EXPECT_THAT(shared.constraints, ElementsAre("(x.0 % 2) == 0"));
  EXPECT_THAT(problems_of(check(model_fixture("guards"), {.fakes = {{"y", floats({7, 2})}}})),
              ElementsAre(HasSubstr("condition")));
}

TEST(Checking, CountsTheFlopsThatPyTorchDoes) {
  int64_t want = 0;
  std::ifstream(check_fixture("products/flops_at_batch_3.txt")) >> want;
  ASSERT_GT(want, 0);
  const std::string model = check_fixture("products/model.pt2");
  EXPECT_EQ(check(model, {.fakes = {{"x", floats({3, 4, 7, 9})}}}).flops.text, std::to_string(want));
  EXPECT_EQ(check(model).flops.text, text("{}*x.0", want / 3));
  // 4 steps of 2 rows, through an LSTM(3, 4) in two directions and a GRU(8, 5).
  EXPECT_EQ(check(model_fixture("recurrent")).flops.min, 2 * 4 * 2 * (2 * 16 * (3 + 4) + 15 * (8 + 5)));
}

// What the executor reserved for one call.
int64_t arena_of_a_run(const std::string& path, const std::vector<NamedTensor>& inputs) {
  const Model model = Model::load(path);
  Session session(model);
  session.run_named(inputs);
  const Model::Impl& loaded = *model.impl();
  std::vector<int64_t> values;
  const std::vector<Tensor> ordered = inputs_in_order(loaded.archive.program(), loaded.signature, inputs);
  return session.impl().executor_for(loaded.signature.bind(ordered, values)).arena_bytes();
}

TEST(Checking, PredictsTheArenaThatARunUses) {
  int64_t total = 0;
  for (const auto& [name, input_sets] : kRunnableFixtures) {
    for (int set = 0; set < input_sets; ++set) {
      const std::vector<NamedTensor> inputs = fixture_tensors(name, text("in_{}", set));
      const Report report = check(model_fixture(name), {.tensors = inputs});
      EXPECT_THAT(problems_of(report), IsEmpty());
      EXPECT_EQ(report.arena_bytes, arena_of_a_run(model_fixture(name), inputs)) << name << " " << set;
      total += report.arena_bytes.value_or(0);
    }
  }
  EXPECT_GT(total, 0);
}

TEST(Checking, NamesTheValuesThatFillTheArena) {
  const Report report = check(model_fixture("transformer"));
  int64_t held = 0;
  for (const Report::Held& value : report.arena_peak) {
    EXPECT_THAT(value.place.op, testing::StartsWith("aten::"));
    held += value.bytes;
  }
  EXPECT_TRUE(std::ranges::is_sorted(report.arena_peak, std::greater(), &Report::Held::bytes));
  EXPECT_LE(held, report.arena_bytes);
  EXPECT_GT(2 * held, report.arena_bytes);
}

TEST(Checking, PredictsTheArenaOfARunThatSelectsEverything) {
  std::vector<float> rising(150);
  std::iota(rising.begin(), rising.end(), 1.0F);
  const std::vector<NamedTensor> inputs = {{"x", Tensor::of(rising, {50, 3})}};
  const std::string model = check_fixture("selection/model.pt2");
  EXPECT_EQ(check(model, {.tensors = inputs}).arena_bytes, arena_of_a_run(model, inputs));
}

TEST(Checking, AMixOfDevicesNamesTheNode) {
  EXPECT_THAT(shown(check(model_fixture("cuda")).outputs), ElementsAre("float32[2, 2] cuda:0"));
  EXPECT_THAT(problems_of(check(model_fixture("cuda"), {.fakes = {{"x", floats({2, 3})}}})),
              ElementsAre(HasSubstr("linear: 'input' is on cpu and 'weight' is on cuda:0")));
}

TEST(Checking, ShapesAreComparedInTheirSymbolicForm) {
  const auto problems = [](const LoadOptions& loading) {
    return problems_of(check(model_fixture("custom_ops"), {.loading = loading}));
  };
  const auto wrong =
      HasSubstr("float32[2*x.0 - 2, 3], but PyTorch recorded float32[x.0, 3]; they differ where x.0 is");
  const auto no_kernel = AllOf(HasSubstr("lacks kernels"), HasSubstr("acme::blur"));
  EXPECT_THAT(problems(with<kBlur<wrong_beyond_two>, kSharpen>()),
              ElementsAre(AllOf(HasSubstr("blur: "), wrong), AllOf(HasSubstr("blur_1: "), wrong)));
  EXPECT_THAT(problems(with<kBlur<right_in_disguise>, kSharpen>()), ElementsAre(no_kernel));
  EXPECT_THAT(problems(with<kBlur<right_in_disguise>>()), ElementsAre(HasSubstr("sharpen: "), no_kernel));
  EXPECT_THAT(problems(with<kBlur<wrong_dtype>, kSharpen>()), testing::Each(HasSubstr("float64")));
  EXPECT_THAT(problems(with<kBlur<wrong_dtype>, kSharpen>()), testing::SizeIs(2));
}

TEST(Libraries, OperatorsMayWriteTheirArgumentsInEveryFormOfExport) {
  for (const char* form : {"model", "functionalized", "functionalized_v2"}) {
    SCOPED_TRACE(form);
    const std::string path = check_fixture(text("custom_writes/{}.pt2", form));
    EXPECT_THAT(problems_of(check(path, {.loading = with<kBump, kHalve>()})), IsEmpty());
    EXPECT_THAT(problems_of(check(path, {.loading = with<kBump>()})), testing::SizeIs(1));
    Session session(Model::load(path, with<kBump, kHalve>()));
    for (int set = 0; set < 2; ++set) {
      const auto tensors = [&](const char* kind) {
        return read_tensors(check_fixture(text("custom_writes/{}_{}.safetensors", kind, set)));
      };
      expect_close(session.run_named(tensors("in")), tensors("out"));
    }
  }
}

TensorType same_type(Value x) { return x.type(); }

void halving_kernel(Context& /*context*/, Dense x, Dense out) {
  for (int64_t at = 0; at < x.numel(); ++at) out.as<float>()[at] = x.as<float>()[at] / 2;
}

constexpr Kernel kBlurKernel = impl<kBlur<same_type>, halving_kernel>(DType::kFloat32);
constexpr Gradient kBlurGradient =
    rule(kBlur<same_type>, [](const Backward& backward) { backward.give(0, backward.gradient() / 2); });

// The model is sharpen(blur(blur(x)).relu()).
TEST(Libraries, GradientsGoThroughRulesAndDecompositions) {
  const std::vector<NamedTensor> inputs = {{"x", Tensor::of<float>({1, -1, 2}, {1, 3})}};
  const std::vector<NamedTensor> cotangents = {{"output_0", Tensor::of<float>({2, 4, 6}, {1, 3})}};
  const auto differentiate = [&](const LoadOptions& loading) {
    return gradients(Model::load(model_fixture("custom_ops"), loading), inputs, cotangents);
  };
  expect_close(differentiate(with<kBlur<same_type>, kBlurKernel, kBlurGradient, kSharpen>()).at(0).tensor,
               Tensor::of<float>({1, 0, 3}, {1, 3}));
  EXPECT_THAT(([&] { differentiate(with<kBlur<same_type>, kBlurKernel, kSharpen>()); }),
              fails_with("acme::blur"));
}

constexpr Operator kSecondRelu = def<"aten::relu(Tensor self) -> Tensor", doubled>();

TEST(Libraries, ADuplicateNameIsAnError) {
  EXPECT_THAT([] { with<kSecondRelu>(); }, fails_with("aten::relu is defined twice"));
  const std::array twice = {library<kSharpen>(), library<kSharpen, kHalve>()};
  EXPECT_THAT([&] { registry_with(twice); }, fails_with("acme::sharpen is defined twice"));
}

TEST(FakeTensors, GoThroughTheDefinitionsAndHandlers) {
  const Size batch("batch", 4, 1, 64);
  const FakeTensor x = floats({batch, 3}, "cuda");
  const FakeTensor ids{DType::kInt64, {5}};
  struct Case {
    const char* op;
    std::vector<FakeArg> args;
    FakeMode::Keywords keywords;
    const char* want;
  };
  const std::vector<Case> cases = {
      {"aten::linear", {x, floats({7, 3}, "cuda:0")}, {}, "float32[batch, 7] cuda:0"},
      {"aten::cat", {std::vector{x, x}}, {}, "float32[2*batch, 3] cuda:0"},
      {"aten::add.Tensor", {floats({}), x}, {}, "float32[batch, 3] cuda:0"},
      {"aten::mul_.Scalar", {x, 2.0}, {}, "float32[batch, 3] cuda:0"},
      {"aten::zeros", {Sizes{batch, 2}}, {}, "float32[batch, 2] cpu"},
      {"aten::zeros", {Sizes{2}}, {{"device", "xpu:1"}}, "float32[2] xpu:1"},
      {"aten::ones_like", {x}, {{"dtype", DType::kBool}}, "bool[batch, 3] cuda:0"},
      {"aten::ones_like", {x}, {{"device", "meta"}}, "float32[batch, 3] meta"},
      {"aten::_to_copy", {x}, {{"dtype", DType::kFloat16}, {"device", "cpu"}}, "float16[batch, 3] cpu"},
      {"aten::to.other", {ids, x}, {}, "float32[5] cuda:0"},
      {"aten::copy", {x, floats({3})}, {}, "float32[batch, 3] cuda:0"},
      {"aten::index.Tensor", {x, std::vector{ids}}, {}, "float32[5, 3] cuda:0"},
      {"aten::nonzero", {x}, {}, "int64[u0, 2] cuda:0"},
      {"aten::item", {floats({1}, "cuda")}, {}, "float64[] cpu"},
  };
  FakeMode mode;
  for (const Case& one : cases)
    EXPECT_EQ(shown(mode.call(one.op, one.args, one.keywords).at(0)), one.want) << one.op;
  EXPECT_THAT(
      [&] {
        mode.call("aten::add.Tensor", {x, floats({3})});
      },
      fails_with("cuda:0", "cpu", "aten::add.Tensor"));
  EXPECT_THAT([&] { mode.call("aten::add.Tensor", {x, floats({}, "cuda:1")}); }, fails_with("cuda:1"));
  EXPECT_THAT([&] { mode.call("aten::mm", {x, x}); }, fails_with("aten::mm"));
  EXPECT_THAT([&] { mode.call("aten::mm", {x}); }, fails_with("do not fit"));
  EXPECT_THAT([&] { mode.call("aten::relu", {floats({-1})}); }, fails_with("size -1"));
}

TEST(FakeTensors, KeepTheirSizesFromCallToCall) {
  FakeMode mode;
  const FakeTensor signal = floats({1, 2, Size("length", 16, 0, 100)});
  const FakeTensor shorter = mode.call("aten::conv1d", {signal, floats({2, 2, 3})}).at(0);
  EXPECT_EQ(shorter.shape[2].text, "length - 2");
  EXPECT_EQ(shorter.shape[2].max, 98);
  EXPECT_EQ(shown(mode.call("aten::constant_pad_nd", {shorter, Sizes{1, 1}}).at(0)),
            "float32[1, 2, length] cpu");
  EXPECT_THAT(mode.assumptions(), testing::Contains("length >= 3"));
  const FakeMode inner;
  EXPECT_THAT([&] { mode.call("aten::relu", {signal}); }, fails_with("innermost"));
}

bool is_relu(std::string_view name, const Schema& /*schema*/) { return name == "aten::relu"; }

// It declines a lower rank.
template <int kIndex, int kLeastRank>
std::optional<Answer> on_test_device(const FakeCall& call) {
  if (call.arg("self").tensor().rank() < kLeastRank) return std::nullopt;
  return Answer{call.run(), {"test", kIndex}};
}

constexpr Handler kExact = handler("exact", "", on_test_device<1, 3>, "aten::relu");
constexpr Handler kHigh = handler("high", "", on_test_device<2, 2>, is_relu, 9);
constexpr Handler kLow = handler("low", "", on_test_device<3, 1>, is_relu);
constexpr Handler kRival = handler("rival", "", on_test_device<4, 1>, is_relu);

TEST(Handlers, AreAskedByRankWhateverTheirOrder) {
  std::array libraries = {library<kExact>(), library<kHigh>(), library<kLow>()};
  const auto by_address = [](const Library& a, const Library& b) {
    return a.entries.data() < b.entries.data();
  };
  std::sort(libraries.begin(), libraries.end(), by_address);
  do {
    FakeMode mode(registry_with(libraries));
    std::vector<std::string> devices;
    for (size_t rank = 0; rank < 4; ++rank)
      devices.push_back(mode.call("aten::relu", {floats(Sizes(rank, 2))}).at(0).device);
    EXPECT_THAT(devices, ElementsAre("cpu", "test:3", "test:2", "test:1"));
  } while (std::next_permutation(libraries.begin(), libraries.end(), by_address));
}

TEST(Handlers, TwoOfOnePriorityAreAnErrorThatNamesBoth) {
  EXPECT_THAT(([] { const FakeMode mode(with<kRival, kHigh, kLow>().operators); }),
              fails_with("'low' and 'rival'", "aten::relu"));
}

}  // namespace
}  // namespace taper
