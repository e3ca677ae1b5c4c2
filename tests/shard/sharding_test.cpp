#include <map>

#include "api/sharded_model.h"
#include "graph/implement.h"
#include "lower/passes.h"
#include "model_fixtures.h"
#include "ops/indexing/embedding_bag.h"
#include "random_program.h"
#include "shard/exchange.h"
#include "shard/redistribute.h"
#include "shard/sizes.h"
#include "thread_mesh.h"

namespace taper::shard {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A user's fused operator, whose decomposition numbers its columns.
Value ramp_parts(Value x) { return x + cast(iota(x.size(1)), x.dtype()); }

void ramp_kernel(Context& /*context*/, Dense x, Dense out) {
  for (int64_t at = 0; at < x.numel(); ++at)
    out.as<float>()[at] = x.as<float>()[at] + static_cast<float>(at % x.size(1));
}

constexpr Operator kRamp = def<"acme::ramp(Tensor x) -> Tensor", ramp_parts>();
constexpr Kernel kRampKernel = impl<kRamp, ramp_kernel>(DType::kFloat32);

const Catalog& test_catalog() {
  static const std::vector<const Entry*> entries = [] {
    std::vector<const Entry*> all(linked_registry().begin(), linked_registry().end());
    all.insert(all.end(), {&kRamp, &kRampKernel});
    return all;
  }();
  static const Catalog catalog(entries);
  return catalog;
}

// One rank's graph, from its first node to its results.
struct RankGraph {
  // The names of its collectives and fused operators, in order.
  std::vector<std::string> landmarks() {
    remove_dead_nodes();
    std::vector<std::string> names;
    for (const Node* node : tracer.graph().nodes) {
      if (const std::optional<Collective> collective = as_collective(*node))
        names.emplace_back(collective->name);
      if (!node->op->primitive && node->op->role != Role::kPointwise) names.emplace_back(node->op->name());
    }
    return names;
  }

  std::vector<Tensor> run(const std::vector<Tensor>& inputs, const std::vector<int64_t>& sizes = {}) {
    const std::unique_ptr<HeapPlan> plan = lower(constants);
    constants.supply(*plan, nullptr);
    std::vector<void*> addresses(inputs.size());
    std::ranges::transform(inputs, addresses.begin(), &Tensor::data);
    Workspace workspace;
    HeapExecutor executor(*plan);
    executor.bind(sizes);
    return executor.run(workspace, addresses);
  }

  Symbols symbols;
  Tracer tracer{test_catalog()};
  Constants constants{nullptr, nullptr};
  State state;
};

Tensor counting(Extents shape) {
  Tensor tensor = Tensor::empty(DType::kFloat32, shape);
  for (int64_t at = 0; at < tensor.numel(); ++at)
    tensor.values<float>()[at] = static_cast<float>(at * 7 % 11 - 5) / 4;
  return tensor;
}

Value input_like(int64_t index, const Tensor& tensor) {
  Shape shape;
  for (const int64_t size : tensor.shape()) shape.push_back(size);
  return source(kInput, index, {tensor.dtype(), shape});
}

void expect_all_close(const std::vector<Tensor>& got, const std::vector<Tensor>& want) {
  ASSERT_EQ(got.size(), want.size());
  for (size_t at = 0; at < got.size(); ++at) expect_close(got[at], want[at]);
}

std::vector<Placed> random_pins(RandomProgram& program, size_t axes) {
  std::vector<Placed> pins;
  for (const Value input : program.sources) {
    if (!pins.empty() && program.below(2) == 0) continue;
    Placed& pin =
        pins.emplace_back(Placed{input.node().args[0].integer(), "x", std::vector<Placement>(axes)});
    for (Placement& placement : pin.placements) {
      const int64_t dim = program.below(input.rank());
      if (!input.size(dim).is_constant() && program.below(8) > 0) continue;  // it would fix the sizes
      const bool in_blocks = input.size(dim).estimate() % 2 == 0 && program.below(3) == 0;
      if (program.below(5) > 0) placement = Placement::shard(dim, in_blocks ? 2 : 1);
    }
  }
  return pins;
}

void expect_random_programs_to_equal_the_whole(bool dynamic) {
  const std::vector<std::vector<int64_t>> meshes = {{2}, {3}, {4}, {5}, {2, 2}, {3, 2}, {2, 3}};
  const std::string given = environment_variable("TAPER_SHARD_SEEDS");
  std::map<std::string, int> seen;
  for (uint32_t seed = 0; seed < (given.empty() ? 700 : std::stoul(given)) && !testing::Test::HasFailure();
       ++seed) {
    SCOPED_TRACE(text("seed {}", seed));
    const std::vector<int64_t>& mesh = meshes[seed % meshes.size()];
    RankGraph whole;
    const RandomProgram original(seed, dynamic);
    whole.tracer.graph().outputs = original.outputs;
    const std::vector<Tensor> want = whole.run(original.inputs, original.symbols);
    std::array<std::vector<Tensor>, 6> got;
    const std::string errors = on_each_rank(mesh, [&](int64_t rank, const std::vector<MeshAxis>& axes) {
      RankGraph own;
      RandomProgram program(seed, dynamic);
      own.tracer.graph().outputs = program.outputs;
      if (dynamic) own.state.try_emplace(0);
      // As if an earlier lowering had chosen otherwise.
      if (dynamic && seed % 3 == 0) own.state[0] = {Placement::shard(0, 1, program.inputs[0].shape()[0])};
      shard_graph(axes, random_pins(program, axes.size()), std::ssize(program.symbols), own.state);
      program.inputs[0] = kept_part(program.inputs[0], own.state[0], axes);
      for (const std::string& name : rank == 0 ? own.landmarks() : std::vector<std::string>()) ++seen[name];
      got[rank] = own.run(program.inputs, program.symbols);
      expect_close(program.inputs[0], kept_part(original.inputs[0], own.state[0], axes));
    });
    ASSERT_EQ(errors, "");
    for (int64_t rank = 0; rank < mesh[0] * (mesh.size() > 1 ? mesh[1] : 1); ++rank)
      expect_all_close(got[rank], want);
  }
  for (const char* name : {"all-gather", "all-reduce", "reduce-scatter", "all-to-all"})
    EXPECT_GT(seen[name], 3) << name;
}

TEST(Sharding, EqualsTheWholeForRandomOperatorsPlacementsAndSizes) {
  expect_random_programs_to_equal_the_whole(false);
}

TEST(Sharding, EqualsTheWholeWithStateAndDynamicSizes) { expect_random_programs_to_equal_the_whole(true); }

// The table's blocks fit the slice only at the present size.
TEST(Sharding, FixesTheSizesOfAModelWithStateOnlyForAPinThatNeedsThem) {
  for (const Placement& pin : {Placement::shard(1), Placement::shard(0, 2)}) {
    RankGraph own;
    const SymInt rows = own.symbols.declare("n", {0, 8}, 4);
    const Value total = source(kInput, 0, {DType::kFloat32, {6}});
    Node& table = source(kConstant, 1, {DType::kFloat32, {8, 6}}).node();
    table.constant = true;
    const Value x = source(kInput, 2, {DType::kFloat32, {rows, 6}});
    write_input(total, total + sum(x * slice(table.result(), 0, 0, rows), {0}));
    own.state.try_emplace(0);
    const std::vector<MeshAxis> mesh = {{2, 0}};
    const Sharding sharding = shard_graph(mesh, {{Placed{1, "table", {pin}}}}, 1, own.state);
    EXPECT_TRUE(sharding.sources[1].placements[0].same_cut(pin));
    EXPECT_EQ(known(rows == 4), pin.dim == 0);
  }
}

TEST(Redistribution, GoesBetweenAnyTwoPlacements) {
  const std::vector<Placement> placements = {{},
                                             Placement::shard(0, 1, 5),
                                             Placement::shard(1, 1, 2),
                                             Placement::shard(1, 2, 3),
                                             Placement::shard(2, 1, 4),
                                             Placement::partial(),
                                             Placement::partial(Reduction::kProd),
                                             Placement::partial(Reduction::kMax),
                                             Placement::partial(Reduction::kMin)};
  const Tensor x = counting({5, 6, 4});
  for (const int64_t ranks : {2, 4}) {
    std::vector<std::vector<Tensor>> got(ranks);
    const std::string errors = on_each_rank({ranks}, [&](int64_t rank, const std::vector<MeshAxis>& axes) {
      RankGraph own;
      const Value whole = input_like(0, x);
      for (const Placement& from : placements) {
        for (const Placement& to : placements) {
          const Value moved = redistribute(redistribute(whole, whole.type(), {}, from, axes[0]), whole.type(),
                                           from, to, axes[0]);
          own.tracer.graph().outputs.push_back(redistribute(moved, whole.type(), to, {}, axes[0]));
        }
      }
      got[rank] = own.run({x});
    });
    ASSERT_EQ(errors, "");
    for (const std::vector<Tensor>& own : got)
      expect_all_close(own, std::vector(placements.size() * placements.size(), x));
  }
}

// Checks the results too.
std::vector<std::string> landmarks_when_cut(const Builder& build, const std::vector<Tensor>& inputs,
                                            int64_t dim) {
  const auto trace = [&](RankGraph& graph) {
    std::vector<Value> sources;
    sources.reserve(inputs.size());
    for (const Tensor& input : inputs) sources.push_back(input_like(std::ssize(sources), input));
    graph.tracer.graph().outputs = build(sources);
  };
  std::array<std::vector<std::string>, 2> landmarks;
  std::array<std::vector<Tensor>, 2> got;
  const std::string errors = on_each_rank({2}, [&](int64_t rank, const std::vector<MeshAxis>& axes) {
    RankGraph own;
    trace(own);
    shard_graph(axes, {{Placed{0, "x", {Placement::shard(dim)}}}}, 0, own.state);
    landmarks[rank] = own.landmarks();
    got[rank] = own.run(inputs);
  });
  if (!errors.empty()) return {errors};
  RankGraph whole;
  trace(whole);
  expect_all_close(got[1], whole.run(inputs));
  return landmarks[1];
}

Builder one_result(const std::function<Value(const std::vector<Value>&)>& build) {
  return [=](const std::vector<Value>& x) { return std::vector{build(x)}; };
}

TEST(Sharding, KeepsACompositeFusedJustWhereItMeansTheSameOnAShard) {
  const Builder ramp = one_result([](const auto& x) { return call(kRamp, {x[0]}); });
  EXPECT_THAT(landmarks_when_cut(ramp, {counting({5, 7})}, 0), ElementsAre("acme::ramp", "all-gather"));
  EXPECT_THAT(landmarks_when_cut(ramp, {counting({5, 7})}, 1), ElementsAre("all-gather"));

  const Builder softmax = one_result([](const auto& x) { return aten("aten::softmax.int", {x[0], 1, {}}); });
  EXPECT_THAT(landmarks_when_cut(softmax, {counting({5, 7})}, 0),
              ElementsAre("taper::softmax", "all-gather"));
  EXPECT_THAT(landmarks_when_cut(softmax, {counting({5, 7})}, 1),
              ElementsAre("all-gather", "all-reduce", "all-gather"));

  const Builder padded = one_result([](const auto& x) {
    return aten("aten::conv2d", {x[0], x[1], {}, Ints{2}, Ints{1}, Ints{1}, 3});
  });
  EXPECT_THAT(landmarks_when_cut(padded, {counting({5, 3, 4, 4}), counting({3, 1, 3, 3})}, 0),
              ElementsAre("taper::conv", "all-gather"));

  const Builder causal = one_result([](const auto& x) {
    return aten("aten::scaled_dot_product_attention", {x[0], x[1], x[1], {}, 0.0, true, {}, true});
  });
  const std::vector<Tensor> heads = {counting({3, 6, 5, 4}), counting({3, 2, 5, 4})};
  EXPECT_THAT(landmarks_when_cut(causal, heads, 1), ElementsAre("taper::attention", "all-gather"));
  EXPECT_THAT(landmarks_when_cut(causal, heads, 2), ElementsAre("all-gather"));
}

TEST(Sharding, CopesWithAnOperatorOfAThousandArguments) {
  const Builder join = one_result([](const auto& x) { return concat(x, 1); });
  EXPECT_THAT(landmarks_when_cut(join, std::vector(1000, counting({3, 2, 2})), 0), ElementsAre("all-gather"));
}

TEST(Sharding, PoolsBagsFromATableThatIsCutByRow) {
  const Builder pool = one_result([](const auto& x) { return pool_bags(x[0], x[1], x[2], false); });
  EXPECT_THAT(
      landmarks_when_cut(
          pool, {counting({5, 2}), Tensor::of<int64_t>({4, 0, 3}, {3}), Tensor::of<int64_t>({0, 2, 3}, {3})},
          0),
      ElementsAre("all-reduce"));
}

TEST(Sharding, RefusesAnIndexThatIsInNoRanksRows) {
  const Builder look_up = one_result([](const auto& x) { return take(x[0], 0, x[1]); });
  const auto rows = [&](int64_t index) {
    return landmarks_when_cut(look_up, {counting({5, 2}), Tensor::of<int64_t>({0, index}, {2})}, 0);
  };
  EXPECT_THAT(rows(4), ElementsAre("all-reduce"));
  for (const int64_t index : {5, -1})
    EXPECT_THAT(rows(index), ElementsAre(HasSubstr("out of range for 5 rows")));
}

// Every dimension of every weight and input in turn, against PyTorch's answers.
TEST(ShardedModels, GiveTheirAnswersWhateverIsCut) {
  int64_t accepted = 0;
  for (const RunnableFixture& fixture : kRunnableFixtures) {
    const std::string path = model_fixture(fixture.name);
    const ShardedModel opened(path, {});
    const Program& program = opened.archive.program();
    for (int64_t input = 0; input < std::ssize(program.inputs); ++input) {
      if (program.graph.inputs[input].kind != ExportedArg::Kind::kValue) continue;
      for (int64_t dim = 0; dim < std::ssize(program.graph.values[program.graph.inputs[input].integer].sizes);
           ++dim) {
        SCOPED_TRACE(text("{}: dimension {} of {}", fixture.name, dim, program.inputs[input].name));
        const int set = fixture.input_sets - 1;
        std::array<std::vector<Tensor>, 3> got;
        const std::string errors = on_each_rank({3}, [&](int64_t rank, const std::vector<MeshAxis>& axes) {
          const std::vector<NamedTensor> inputs = fixture_tensors(fixture.name, text("in_{}", set));
          const auto model = std::make_shared<ShardedModel>(path, LoadOptions());
          model->mesh = axes;
          model->pins = {{input, "it", {Placement::shard(dim)}}};
          model->expect(inputs);
          model->prepare();
          got[rank] = Session(Model(model), {.threads = 1, .pool = nullptr}).run_named(inputs);
        });
        if (opened.is_weight(input) && errors.find("cannot take it so") != std::string::npos) continue;
        ASSERT_EQ(errors, "");
        for (const std::vector<Tensor>& own : got)
          expect_close(own, fixture_tensors(fixture.name, text("out_{}", set)));
        ++accepted;
      }
    }
  }
  EXPECT_GT(accepted, 60);
}

// Nine query heads share three key heads. Its calls have 6, 1, 1, 3 and 2 tokens.
struct LanguageModel : ShardedModel {
  static constexpr int kCalls = 5;

  static std::vector<NamedTensor> tensors(const char* kind, int call) {
    return read_tensors(text("{}/caches/static/{}_{}.safetensors", TAPER_FIXTURES, kind, call));
  }

  LanguageModel() : ShardedModel(TAPER_FIXTURES "/caches/static/model.pt2", {}) {}

  void trace(std::span<const int64_t> sizes) const override {
    ++lowerings;
    ShardedModel::trace(sizes);
  }

  int64_t input_named(std::string_view name) const {
    const std::span<const ExportedInput> inputs = archive.program().inputs;
    return std::ranges::find(inputs, name, &ExportedInput::name) - inputs.begin();
  }

  mutable int lowerings = 0;
};

struct Conversation {
  std::vector<int> lowerings;  // of each rank
  std::vector<int64_t> heads;  // that each keeps of a cache
};

// Makes all calls, and again after a reset, and checks the logits. The model is lowered for call `first`.
Conversation converse(const std::vector<int64_t>& mesh, int first, std::vector<Placed> pins = {}) {
  const int64_t ranks = mesh[0] * (mesh.size() > 1 ? mesh[1] : 1);
  Conversation made{std::vector<int>(ranks), std::vector<int64_t>(ranks)};
  for (Placed& pin : pins) pin.input = LanguageModel().input_named(pin.name);
  const std::string errors = on_each_rank(mesh, [&](int64_t rank, const std::vector<MeshAxis>& axes) {
    const auto model = std::make_shared<LanguageModel>();
    model->mesh = axes;
    model->pins = pins;
    model->expect(LanguageModel::tensors("in", first));
    model->prepare();
    Session session(Model(model), {.threads = 1, .pool = nullptr});
    for (int turn = 0; turn < 2 * LanguageModel::kCalls; ++turn) {
      const int call = turn % LanguageModel::kCalls;
      if (call == 0) session.reset();
      expect_close(session.run_named(LanguageModel::tensors("in", call)),
                   LanguageModel::tensors("out", call));
    }
    made.lowerings[rank] = model->lowerings;
    made.heads[rank] = model->initial_state(model->input_named("value_cache_1")).shape()[1];
  });
  EXPECT_EQ(errors, "");
  return made;
}

TEST(ShardedLanguageModel, IsLoweredOnceAndKeepsOnlyItsOwnHeads) {
  const std::map<std::vector<int64_t>, std::vector<int64_t>> heads = {
      {{2}, {2, 1}}, {{3}, {1, 1, 1}}, {{4}, {1, 1, 1, 0}}, {{2, 2}, {1, 1, 1, 1}}};
  for (const auto& [mesh, expected] : heads) {
    for (const int first : {0, 1}) {
      const Conversation made = converse(mesh, first);
      EXPECT_EQ(made.heads, expected);
      EXPECT_THAT(made.lowerings, testing::Each(1));
    }
  }
}

TEST(ShardedLanguageModel, FollowsPinsOnItsCache) {
  EXPECT_THAT(converse({2}, 0, {{0, "value_cache_1", {Placement()}}}).heads, ElementsAre(3, 3));
  for (const int64_t dim : {2, 3})
    EXPECT_THAT(converse({2}, 0, {{0, "value_cache_1", {Placement::shard(dim)}}}).heads, ElementsAre(3, 3));
}

// Each length then has cuts of its own, but the cache stays where the first left it.
TEST(ShardedLanguageModel, IsLoweredForEachLengthIfAPinCutsTheTokens) {
  for (const int first : {0, 1})
    EXPECT_THAT(converse({2}, first, {{0, "input_ids", {Placement::shard(1)}}}).lowerings, testing::Each(4));
}

TEST(TypicalSizes, DecideEstimatesButNotBranches) {
  const Symbols symbols;
  const SymInt size = Symbols::current().declare("n", {0, 100}, 5) * 2;
  {
    const TypicalSizes typical(std::array<int64_t, 1>{40});
    EXPECT_EQ((size + 1).estimate(), 81);
    EXPECT_TRUE(size < 20);
    EXPECT_EQ(size.fixed(), 10);
  }
  EXPECT_EQ(size.estimate(), 10);
}

}  // namespace
}  // namespace taper::shard
