// What Batches are made of, for the tools.
#pragma once

#include <string>
#include <vector>

#include "taper/trainer.h"

namespace taper {

struct Batches::Impl {
  Impl(const Model& model, std::span<const NamedTensor> data, const BatchOptions& given);

  // The examples of a step's batch.
  std::span<const int64_t> rows_at(int64_t step);

  Batch gather(std::span<const int64_t> rows) const;

  // Lines for Trainer::Impl::settings that tell these batches from any others.
  std::string settings() const;

  BatchOptions options;  // with the size chosen
  int64_t examples = -1;
  int64_t per_epoch = 0;

 private:
  struct Column {
    NamedTensor data;  // contiguous
    DType dtype;       // that a batch has

    // Where examples differ in length:
    std::vector<int64_t> starts{};  // of each, and then the end
    int64_t least_length = 0;       // that the model takes
    Tensor padding{};               // undefined for a target that cannot be padded
  };

  void match_columns(const Model& model, std::span<const NamedTensor> data);
  void add_column(const NamedTensor& data, const Port* port, std::span<const NamedTensor> all);
  void set_lengths(Column& column, const NamedTensor& lengths, const Port* port) const;
  static Tensor padded_rows(const Column& column, std::span<const int64_t> rows);
  void choose_size(const Model& model);

  std::vector<Column> columns_;  // the inputs, and then any target
  size_t input_count_;
  std::vector<int64_t> order_;
  int64_t ordered_epoch_ = -1;
};

}  // namespace taper
