// Finds a program's parameters, buffers and constants in its archive.
#pragma once

#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

#include "formats/json.h"
#include "formats/program.h"
#include "formats/pt2.h"
#include "formats/stored_tensor.h"
#include "formats/zip.h"

namespace taper {

struct WeightSource {
  const Zip& zip;
  std::string_view program_name;
  Program& program;
  Region& region;  // the program's
};

// Inputs are given by their place in Program::inputs.
class Weights {
 public:
  // Checks each weight against the graph, and reads none. The program must outlive this.
  Weights(const WeightSource& source, Unwrapper* unwrap);
  ~Weights();

  Tensor load(int64_t input) const;
  int64_t storage_id(int64_t input) const { return at(input).first_sharer; }
  bool shares_elements(int64_t input) const;
  const StoredTensor& placement(int64_t input) const { return at(input).tensor; }
  const ZipEntry& storage(int64_t input) const { return at(input).storage; }

 private:
  friend class SubclassReader;

  struct Weight {
    StoredTensor tensor;
    ZipEntry storage;
    std::shared_ptr<const void> archive;  // keeps an inflated torch.save archive alive
    int64_t first_sharer = -1;            // the first input on the same storage; -1 until the weight is found
    bool shared = false;
    mutable Blob contents;  // of a shared storage, so that it is inflated once
  };

  const Weight& at(int64_t input) const;
  void read_pickled(const ZipEntry& entry, int64_t input);
  void read_config(const Zip& zip, const char* folder, const ZipEntry& config);
  void settle(int64_t input, const ZipEntry& storage);

  const Program& program_;
  std::vector<Weight> weights_;
  Index inputs_;    // by name
  Index storages_;  // from an address to the first input there
  mutable std::mutex mutex_;
};

// Refuses a tensor whose dtype or fixed sizes are not those of `value`.
void require_recorded_type(const StoredTensor& tensor, const ExportedValue& value, std::string_view name);

}  // namespace taper
