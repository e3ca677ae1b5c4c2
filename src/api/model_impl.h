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

struct CacheUse;
class Siblings;

// A change to a model's traced graph that keeps its ports. Its plans share the plain ones' packed weights.
struct Variant {
  virtual ~Variant() = default;

  // Changes the current tracer's graph.
  virtual void edit() const = 0;

  std::string name;  // equal for those that edit alike
};

struct Model::Impl {
  // `bytes` are the mapped file's, if there is one. This only reads the program. `registry` serves
  // unless the options name another. With `elder`, this is one more program of that model's archive.
  Impl(std::unique_ptr<MappedFile> mapped, Bytes bytes, std::string_view label, const LoadOptions& options,
       Registry registry, const Impl* elder = nullptr, bool portable = false);

  // Reads the program of `plain` again, within its budget, to trace it in another way.
  Impl(const Model& plain, Registry registry, bool shares_constants = false);
  virtual ~Impl();

  // Lowers the program at first_sizes(), which touches no weight. Call it once, before any use.
  void prepare();

  // The values of the signature's symbols that a new Session gets ready for.
  virtual std::span<const int64_t> first_sizes() const { return signature.export_sizes(); }

  // Fills the current tracer's graph. Training and sharding override it to change that graph.
  virtual void trace(std::span<const int64_t> sizes) const;

  // A plan, ready to run, whose assumptions hold at these values of the signature's symbols.
  std::shared_ptr<const HeapPlan> plan_for(std::span<const int64_t> sizes, ThreadPool* pool,
                                           const Variant* variant = nullptr) const;

  // The same without its constants, so that no weight is touched. Not for a model that threads share.
  const std::shared_ptr<HeapPlan>& lowered_for(std::span<const int64_t> sizes,
                                               const Variant* variant = nullptr) const;

  // A new one, in the current table of Symbols.
  std::unique_ptr<HeapPlan> lower_at(std::span<const int64_t> sizes, const Variant* variant) const;

  bool is_weight(int64_t input) const;
  bool writes_input(size_t port) const;

  // What a session starts with for a weight that the model writes. A rank of a sharded model has a part.
  virtual Tensor initial_state(int64_t input) const { return archive.weight(input); }
  virtual bool keeps_parts() const { return false; }

  const Impl& first;  // the program that was loaded, whose file, lock and constants its siblings use
  std::shared_ptr<const void> owner;  // owns the archive's bytes, if it is set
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

  mutable std::mutex mutex;  // the first program's guards what follows, in all of them
  mutable Constants constants;
  mutable std::shared_ptr<Siblings> siblings;
  mutable std::shared_ptr<const CacheUse> cache_use;

 private:
  // Gives the traced graph's weights the identities that they have in the first program's constants.
  virtual void share_weights() const {}

  // Most models only ever need the first plan.
  static constexpr size_t kMaxPlans = 32;

  mutable Index variants_;
  mutable std::array<int64_t, kMaxPlans> plan_variants_{};  // 0 for a plain plan
  mutable std::array<std::shared_ptr<HeapPlan>, kMaxPlans> plans_;
  mutable size_t lowerings_ = 0;
};

}  // namespace taper
