// The measurements of bench/process.py that must be taken inside a process. Each prints one JSON object.
#include <taper/taper.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "api/session_impl.h"
#include "core/threads.h"
#include "shared/inputs.h"

namespace taper {
namespace {

constexpr const char* kUsage =
    "usage: probe lengths MODEL | probe memory MODEL INPUTS | probe idle MODEL INPUTS | "
    "probe pool MODEL INPUTS THREADS";

Session session_with(const Model& model, int threads) {
  return Session(model, {.threads = threads, .pool = nullptr});
}

double call_ms(Session& session, std::span<const Tensor> inputs) {
  const auto start = std::chrono::steady_clock::now();
  session.run(inputs);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

// Ones serve as both token ids and mask.
std::vector<Tensor> tokens(const Model& model, int64_t length) {
  std::vector<Tensor> inputs(model.inputs().size(), Tensor::of(std::vector<int64_t>(length, 1), {1, length}));
  return inputs;
}

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

// Each length is called twice running, so that both calls meet the machine in the same state. Each round
// loads the model anew, so that a first call's length is one that it has never seen.
void time_lengths(const std::string& path) {
  constexpr int kRounds = 5;
  constexpr int64_t kShortest = 8;
  constexpr int64_t kStep = 3;
  constexpr size_t kCount = 41;
  std::vector<int64_t> order(kCount);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937());
  std::vector<double> first(kCount, INFINITY);
  std::vector<double> second(kCount, INFINITY);
  for (int round = 0; round < kRounds; ++round) {
    const Model model = Model::load(path);
    Session session = session_with(model, 1);
    session.run(tokens(model, kShortest - 1));  // packs the weights
    for (const int64_t i : order) {
      const std::vector<Tensor> inputs = tokens(model, kShortest + i * kStep);
      first[i] = std::min(first[i], call_ms(session, inputs));
      second[i] = std::min(second[i], call_ms(session, inputs));
    }
  }
  std::printf("{\"new_ms\":%.4f,\"repeated_ms\":%.4f}\n", mean(first), mean(second));
}

std::vector<Tensor> read_inputs(const Model& model, const std::string& path) {
  const std::vector<NamedTensor> named = cli::gather_inputs(model, {&path, 1});
  std::vector<Tensor> inputs;
  for (const Port& port : model.inputs()) {
    const auto input = std::ranges::find(named, port.name, &NamedTensor::name);
    if (input != named.end()) inputs.push_back(input->tensor);
  }
  return inputs;
}

void count_memory(const Model& model, const std::string& inputs_path) {
  const std::vector<Tensor> inputs = read_inputs(model, inputs_path);
  Session session = session_with(model, 1);
  session.run(inputs);
  std::vector<int64_t> values;
  const std::span<const int64_t> sizes = model.impl()->signature.bind(inputs, values);
  const std::shared_ptr<const HeapPlan> plan = model.impl()->plan_for(sizes, nullptr);
  int64_t weights = 0;
  for (const Tensor& constant : plan->constants) {
    if (constant.defined())
      weights += constant.numel() * static_cast<int64_t>(element_size(constant.dtype()));
  }
  const int64_t arena = session.impl().executor_for(sizes).arena_bytes();
  std::printf("{\"weight_bytes\":%jd,\"arena_bytes\":%jd}\n", intmax_t{weights}, intmax_t{arena});
}

void time_idle_threads(const Model& model, const std::string& inputs_path) {
  Session session = session_with(model, 2);
  session.run(read_inputs(model, inputs_path));
  const std::clock_t start = std::clock();  // the CPU time of all threads
  std::this_thread::sleep_for(std::chrono::seconds(1));
  std::printf("{\"idle_cpu_ms\":%.3f}\n", static_cast<double>(std::clock() - start) * 1e3 / CLOCKS_PER_SEC);
}

// With more threads than cores this counts the pool's work, and says nothing of its speed.
void count_pool_work(const Model& model, const std::string& inputs_path, int threads) {
  struct CountingPool final : ThreadPool {
    int size() const override { return inner->size(); }
    void run(int64_t count, Task task, void* context) override {
      ++jobs;
      team += std::min<int64_t>(count, size());
      inner->run(count, task, context);
    }

    PoolCounts counts;
    std::shared_ptr<ThreadPool> inner;
    double jobs = 0;
    int64_t team = 0;
  };
  const auto pool = std::make_shared<CountingPool>();
  pool->inner = make_thread_pool(threads, &pool->counts);
  Session session(model, {.threads = 0, .pool = pool});
  const std::vector<Tensor> inputs = read_inputs(model, inputs_path);
  for (int call = 0; call < 20; ++call) session.run(inputs);
  const auto each = [&](int64_t total) { return static_cast<double>(total) / std::max(pool->jobs, 1.0); };
  std::printf("{\"team\":%.1f,\"wake_ups\":%.1f,\"looks\":%.1f,\"steals\":%.1f}\n", each(pool->team),
              each(pool->counts.wake_ups), each(pool->counts.looks), each(pool->counts.steals));
}

bool measure(const std::vector<std::string>& words) {
  if (words.size() == 2 && words[0] == "lengths") {
    time_lengths(words[1]);
  } else if (words.size() == 3 && words[0] == "memory") {
    count_memory(Model::load(words[1]), words[2]);
  } else if (words.size() == 3 && words[0] == "idle") {
    time_idle_threads(Model::load(words[1]), words[2]);
  } else if (words.size() == 4 && words[0] == "pool") {
    count_pool_work(Model::load(words[1]), words[2], std::stoi(words[3]));
  } else {
    return false;
  }
  return true;
}

}  // namespace
}  // namespace taper

int main(int argc, char** argv) try {
  if (taper::measure({argv + 1, argv + argc})) return 0;
  std::fprintf(stderr, "%s\n", taper::kUsage);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
