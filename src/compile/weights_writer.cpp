#include "compile/weights_writer.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "core/threads.h"
#include "device/weights.h"
#include "formats/inflate.h"
#include "formats/zip.h"

namespace taper::compile {
namespace {

class Evaluator {
 public:
  explicit Evaluator(ThreadPool* pool) : workspace_(pool) {}

  // `to` is zeros.
  void write(const Constants& constants, int64_t identity, std::byte* to) {  // NOLINT(misc-no-recursion)
    const Constants::Recipe* const recipe = constants.find(identity);
    if (recipe == nullptr) return copy(constants.weight(identity), to);
    const HeapPlan& plan = *recipe->plan;
    std::vector<Tensor> operands;
    for (const int64_t used : plan.constant_ids) {
      operands.push_back(value_of(constants, used));
      plan.constant_data[operands.size() - 1] = operands.back().data();
    }
    HeapExecutor executor(plan);
    executor.bind({});
    // Padding that a kernel leaves as it is must not carry this process's memory into the file.
    workspace_.arenas.resize(std::max<size_t>(workspace_.arenas.size(), 1));
    std::memset(workspace_.arenas[0].reserve(executor.arena_bytes()), 0, executor.arena_bytes());
    void* const result = to;
    executor.run(workspace_, {&result, 1});
  }

  static void copy(const Tensor& tensor, std::byte* to) {
    const Tensor dense = tensor.contiguous();
    std::copy_n(static_cast<const std::byte*>(dense.data()), dense.numel() * element_size(dense.dtype()), to);
  }

 private:
  Tensor value_of(const Constants& constants, int64_t identity) {  // NOLINT(misc-no-recursion)
    Constants::Recipe* const recipe = constants.find(identity);
    if (recipe == nullptr) return constants.weight(identity).contiguous();
    if (recipe->value.defined()) return recipe->value;
    const Tensor value = Tensor::empty(DType::kUInt8, {recipe->bytes});
    std::memset(value.data(), 0, recipe->bytes);
    write(constants, identity, static_cast<std::byte*>(value.data()));
    return recipe->value = value;
  }

  Workspace workspace_;
};

// An empty cache may be gigabytes.
bool starts_as_zeros(const BlockSource& source) {
  if (!source.model->is_weight(source.identity)) {
    const Tensor first = source.model->initial_state(source.identity);
    const std::span bytes(static_cast<const char*>(first.data()),
                          first.numel() * element_size(first.dtype()));
    return std::ranges::count(bytes, 0) == std::ssize(bytes);
  }
  const ZipEntry& storage = source.model->archive.storage(source.identity);
  return storage.size >= 4096 && storage.crc == zip_checksum_of_zeros(storage.size);
}

}  // namespace

int64_t write_weights(const Assembly& assembly, int64_t fingerprint, const std::string& path) {
  std::vector<int64_t> offsets;
  int64_t size =
      round_up(static_cast<int64_t>(sizeof(device::WeightsHeader) + assembly.blocks.size() * sizeof(int64_t)),
               kAlignment);
  for (size_t at = 0; at < assembly.blocks.size(); ++at) {
    const device::Block& block = assembly.blocks[at];
    const bool is_left_out =
        block.recipe >= 0 || (block.recipe == device::Block::kState && starts_as_zeros(assembly.sources[at]));
    offsets.push_back(is_left_out ? 0 : size);
    if (!is_left_out) size = checked_add(size, round_up(block.bytes, kAlignment));
  }
  Memory memory;
  std::byte* const file = memory.reserve(size);
  std::memset(file, 0, size);
  const device::WeightsHeader header = {.fingerprint = fingerprint, .bytes = static_cast<uint64_t>(size)};
  std::memcpy(file, &header, sizeof(header));
  std::ranges::copy(std::as_bytes(std::span(offsets)), file + sizeof(header));

  const std::shared_ptr<ThreadPool> pool = shared_thread_pool();
  Evaluator evaluator(pool.get());
  for (size_t at = 0; at < offsets.size(); ++at) {
    const auto [model, identity] = assembly.sources[at];
    if (offsets[at] == 0) continue;
    if (assembly.blocks[at].recipe == device::Block::kState) {
      Evaluator::copy(model->initial_state(identity), file + offsets[at]);
    } else {
      evaluator.write(model->first.constants, identity, file + offsets[at]);
    }
  }
  HeapContext context(pool.get());
  const uint64_t checksum = device::weights_checksum(context, file, size);
  write_file(path, {{Bytes(file, size), std::as_bytes(std::span(&checksum, 1))}});
  return size + static_cast<int64_t>(sizeof(checksum));
}

}  // namespace taper::compile
