// What a Model is made of, for Session and the tools.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "formats/pt2.h"
#include "graph/catalog.h"
#include "lower/constants.h"
#include "signature/signature.h"
#include "taper/model.h"

namespace taper {

struct Model::Impl {
  // `bytes` are the mapped file's, if there is one. This only reads the program. `registry` serves
  // unless the options name another.
  Impl(std::unique_ptr<MappedFile> mapped, Bytes bytes, std::string_view label, const LoadOptions& options,
       Registry registry);

  // Reads the program of `plain` again, within its budget, to trace it in another way.
  Impl(const Model& plain, Registry registry);
  virtual ~Impl();

  // Lowers the program at first_sizes(), which touches no weight. Call it once, before any use.
  void prepare();

  // The values of the signature's symbols that a new Session gets ready for.
  virtual std::span<const int64_t> first_sizes() const { return signature.export_sizes(); }

  // Fills the current tracer's graph. Training and sharding override it to change that graph.
  virtual void trace(std::span<const int64_t> sizes) const;

  // A plan, ready to run, whose assumptions hold at these values of the signature's symbols.
  std::shared_ptr<const HeapPlan> plan_for(std::span<const int64_t> sizes, ThreadPool* pool) const;

  // The same without its constants, so that no weight is touched. Not for a model that threads share.
  const std::shared_ptr<HeapPlan>& lowered_for(std::span<const int64_t> sizes) const;

  bool is_weight(int64_t input) const;

  // What a session starts with for a weight that the model writes. A rank of a sharded model has a part.
  virtual Tensor initial_state(int64_t input) const { return archive.weight(input); }

  std::shared_ptr<const Impl> derived_from;  // owns the archive's bytes, if it is set
  std::shared_ptr<Budget> budget;
  std::unique_ptr<MappedFile> file;
  Bytes archive_bytes;
  Registry entries;
  Modes modes;
  Catalog catalog;
  Pt2 archive;
  Signature signature;
  std::vector<Port> outputs;
  std::vector<int64_t> written;  // the inputs in Graph::writes
  size_t input_count;            // those of the program, and then any that trace() adds

 private:
  // Most models only ever need the first plan.
  static constexpr size_t kMaxPlans = 32;

  mutable std::mutex mutex_;
  mutable Constants constants_;
  mutable std::array<std::shared_ptr<HeapPlan>, kMaxPlans> plans_;
  mutable size_t lowerings_ = 0;
};

}  // namespace taper
