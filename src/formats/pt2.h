// A .pt2 archive, as written by torch.export.save or package_pt2, with one of its programs open.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/platform.h"
#include "formats/program.h"
#include "taper/tensor.h"

namespace taper {

struct CallTrees;
struct StoredTensor;
struct WeightSource;
struct ZipEntry;
class Weights;

// Makes a weight of each tensor inside the weights that are tensor subclasses.
using Unwrapper = void(const WeightSource& source, Weights& weights);
Unwrapper unwrap_subclasses;

// Safe to use from several threads.
class Pt2 {
 public:
  // Reads the graph and leaves the weights untouched. `bytes` must outlive this and the weights that it
  // gives. `label` names the file in errors. An empty `program` means "model", or the only one.
  Pt2(Bytes bytes, std::string_view label, std::string_view program, Unwrapper* unwrap = unwrap_subclasses);
  ~Pt2();

  const Program& program() const;
  const CallTrees& call_trees() const;
  std::string_view program_name() const;
  std::vector<std::string> programs() const;
  std::string_view label() const;

  // The size and CRC that the archive records for the program's graph. New weights leave it as it is.
  uint64_t graph_checksum() const;

  // The value of a parameter, buffer or constant, by its place in Program::inputs. It has the dtype and sizes
  // that the graph records, and the strides of the file. It is read-only and, where the entry is stored and
  // aligned, points into `bytes`.
  Tensor weight(int64_t input) const;

  // Equal for two weights exactly when they share a storage.
  int64_t storage_id(int64_t input) const;

  // Whether an input is a weight whose storage has other weights in it, or that repeats its own elements.
  bool shares_elements(int64_t input) const;

  // Where a weight lies in its storage.
  const StoredTensor& placement(int64_t input) const;

  // The entry that holds a weight's storage, without its name.
  const ZipEntry& storage(int64_t input) const;

  // One writable tensor for each user's input that is a kValue. A number comes as a zero-dimensional tensor.
  std::vector<Tensor> sample_inputs() const;

  std::vector<std::string> extra_files() const;
  std::string extra_file(std::string_view name) const;

 private:
  struct Impl;
  std::unique_ptr<const Impl> impl_;
};

}  // namespace taper
