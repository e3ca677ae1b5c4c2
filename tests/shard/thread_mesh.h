// Ranks as threads of one process.
#pragma once

#include <atomic>
#include <barrier>
#include <cstring>
#include <deque>
#include <functional>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "shard/communicator.h"
#include "shard/shard.h"
#include "taper/error.h"

namespace taper::shard {

// What the ranks along one line of a mesh share.
struct Line {
  struct Offer {
    const void* data = nullptr;
    Communicator::Counts counts;
  };

  explicit Line(int64_t ranks) : meeting(ranks), offers(ranks) {}

  std::barrier<> meeting;
  std::vector<Offer> offers;
  std::atomic<int64_t> present = 0;
};

class ThreadCommunicator : public Communicator {
 public:
  ThreadCommunicator(Line& line, int64_t rank) : line_(line), rank_(rank) {}

  // A rank that would wait for this one then fails, and does not hang.
  void leave() { line_.meeting.arrive_and_drop(); }

  void all_reduce(DType dtype, const void* from, void* to, int64_t count) override {
    meet({from, {}}, [&] { add_up(dtype, 0, count, to); });
  }

  void reduce_scatter(DType dtype, const void* from, void* to, Counts counts) override {
    meet({from, {}}, [&] { add_up(dtype, start(counts, rank_), counts[rank_], to); });
  }

  void all_gather(DType dtype, const void* from, void* to, Counts counts) override {
    meet({from, {}}, [&] {
      for (int64_t rank = 0; rank < std::ssize(counts); ++rank) fetch(dtype, rank, 0, to, counts);
    });
  }

  void all_to_all(DType dtype, const void* from, Counts sent, void* to, Counts received) override {
    meet({from, sent}, [&] {
      for (int64_t rank = 0; rank < std::ssize(received); ++rank)
        fetch(dtype, rank, start(line_.offers[rank].counts, rank_), to, received);
    });
  }

 private:
  static int64_t start(Counts counts, int64_t rank) {
    return std::accumulate(counts.begin(), counts.begin() + rank, int64_t{0});
  }

  void meet(const Line::Offer& offer, const std::function<void()>& read) {
    line_.offers[rank_] = offer;
    ++line_.present;
    line_.meeting.arrive_and_wait();
    const bool complete = line_.present == std::ssize(line_.offers);
    if (complete) read();
    line_.meeting.arrive_and_wait();
    --line_.present;
    line_.meeting.arrive_and_wait();
    if (!complete) throw Error("a rank has left");
  }

  void fetch(DType dtype, int64_t rank, int64_t first, void* to, Counts counts) const {
    const size_t size = element_size(dtype);
    if (counts[rank] == 0) return;
    std::memcpy(static_cast<char*>(to) + start(counts, rank) * size,
                static_cast<const char*>(line_.offers[rank].data) + first * size, counts[rank] * size);
  }

  template <class T>
  void add_up(int64_t first, int64_t count, T* to) const {
    for (int64_t at = 0; at < count; ++at) {
      to[at] = static_cast<const T*>(line_.offers[0].data)[first + at];
      for (const Line::Offer& offer : std::span(line_.offers).subspan(1))
        to[at] += static_cast<const T*>(offer.data)[first + at];
    }
  }

  void add_up(DType dtype, int64_t first, int64_t count, void* to) const {
    if (dtype == DType::kFloat32) add_up(first, count, static_cast<float*>(to));
    if (dtype == DType::kFloat64) add_up(first, count, static_cast<double*>(to));
    if (dtype == DType::kInt64) add_up(first, count, static_cast<uint64_t*>(to));
  }

  Line& line_;
  int64_t rank_;
};

// Runs `work` once for each rank, and returns the messages of those that threw.
inline std::string on_each_rank(const std::vector<int64_t>& mesh,
                                const std::function<void(int64_t, const std::vector<MeshAxis>&)>& work) {
  const int64_t ranks = mesh.size() == 1 ? mesh[0] : mesh[0] * mesh[1];
  std::array<std::deque<Line>, kMaxMeshAxes> lines;
  for (size_t at = 0; at < mesh.size(); ++at) {
    for (int64_t line = 0; line < ranks / mesh[at]; ++line) lines[at].emplace_back(mesh[at]);
  }
  std::vector<std::string> errors(ranks);
  std::vector<std::thread> threads(ranks);
  for (int64_t rank = 0; rank < ranks; ++rank) {
    threads[rank] = std::thread([&, rank] {
      std::vector<MeshAxis> axes = axes_of(mesh, rank);
      std::deque<ThreadCommunicator> peers;
      for (size_t at = 0; at < axes.size(); ++at)
        axes[at].peers =
            &peers.emplace_back(lines[at][axes.size() == 1 ? 0 : axes[1 - at].rank], axes[at].rank);
      try {
        work(rank, axes);
      } catch (const Error& error) {
        errors[rank] = text("rank {}: {}\n", rank, error.what());
      }
      for (ThreadCommunicator& own : peers) own.leave();
    });
  }
  for (std::thread& thread : threads) thread.join();
  return std::accumulate(errors.begin(), errors.end(), std::string());
}

}  // namespace taper::shard
