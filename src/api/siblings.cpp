// The other programs of a loaded model's archive. PyTorch saves a copy of a weight for each program that has
// it, so weights are matched by their contents.
#include <algorithm>
#include <list>

#include "api/model_impl.h"
#include "core/fail.h"
#include "core/fork.h"
#include "formats/stored_tensor.h"
#include "formats/zip.h"
#include "graph/graph.h"

namespace taper {
namespace {

// Whether each of the program's inputs is an operand or a result. Of tied weights, a graph uses one.
std::vector<bool> used_inputs(const ExportedGraph& graph) {
  std::vector<bool> values(graph.values.size());
  const auto mark = [&](std::span<const ExportedArg> args) {
    for (const ExportedArg& arg : args) {
      for (const ExportedArg& item : arg.kind == ExportedArg::Kind::kList ? arg.items : std::span(&arg, 1)) {
        if (item.kind == ExportedArg::Kind::kValue) values[item.integer] = true;
      }
    }
  };
  for (const ExportedNode& node : graph.nodes) mark(node.inputs);
  mark(graph.outputs);
  std::vector<bool> used;
  for (const ExportedArg& input : graph.inputs)
    used.push_back(input.kind == ExportedArg::Kind::kValue && values[input.integer]);
  return used;
}

// Equal for equal weights, and seldom for others.
std::string likeness_of(const Pt2& archive, int64_t input) {
  const StoredTensor& tensor = archive.placement(input);
  const ZipEntry& storage = archive.storage(input);
  // PyTorch can be told to leave the checksums out.
  const Bytes start =
      storage.packed.first(storage.crc == 0 ? std::min<size_t>(storage.packed.size(), 64) : 0);
  return text("{} {} {} {} {} {} {} {}", tensor.dtype, tensor.offset, tensor.sizes.slice(0),
              tensor.strides.slice(0), storage.size, storage.deflated, storage.crc, chars_of(start));
}

struct Sibling final : Model::Impl {
  Sibling(const Model::Impl& elder, const std::string& name)
      : Impl(nullptr, elder.archive_bytes, elder.archive.label(),
             {.program = name, .int8 = elder.modes.int8, .exact = elder.modes.exact}, elder.entries, &elder,
             elder.modes.portable) {}

  void share_weights() const override {
    for (Node* node : Tracer::current().graph().nodes) {
      if (node->op->role == Role::kConstant) node->args[0] = identities[node->args[0].integer()];
    }
  }

  std::vector<int64_t> identities;  // of each input that is a weight
  bool is_prepared = false;
};

}  // namespace

class Siblings {
 public:
  explicit Siblings(const Model::Impl& first) : first_(first) {
    const std::vector<bool> used = used_inputs(first.archive.program().graph);
    for (int64_t input = 0; input < std::ssize(used); ++input) {
      if (used[input] && first.is_weight(input)) remember({&first.archive, input, input});
    }
  }

  const Model::Impl& open(const std::string& name) {
    auto found =
        std::ranges::find(programs_, name, [](const Sibling& own) { return own.archive.program_name(); });
    // One that fails below stays, since the constants may know its weights by then.
    if (found == programs_.end()) found = programs_.emplace(found, first_, name);
    if (!found->is_prepared) {
      identify_weights(*found);
      found->written.clear();
      found->prepare();
      found->is_prepared = true;
    }
    return *found;
  }

 private:
  struct Weight {
    const Pt2* archive;
    int64_t input;
    int64_t identity;

    std::string likeness() const { return likeness_of(*archive, input); }
    std::string named_likeness() const {
      return text("{} {}", likeness(), archive->program().inputs[input].name);
    }
  };

  void remember(const Weight& weight) {
    weights_.push_back(weight);
    places_.insert(weight.likeness(), std::ssize(weights_) - 1);
    places_.insert(weight.named_likeness(), std::ssize(weights_) - 1);
  }

  bool are_equal(const Weight& a, const Weight& b) const {
    const Bytes left = a.archive->storage(a.input).packed;
    const Bytes right = b.archive->storage(b.input).packed;
    if (left.size() != right.size()) return false;
    if (left.data() == right.data()) return true;
    // In parts, so that little of the file is resident at once.
    constexpr size_t kPartBytes = size_t{4} << 20;
    bool equal = true;
    for (size_t at = 0; equal && at < left.size(); at += kPartBytes) {
      const size_t size = std::min(kPartBytes, left.size() - at);
      equal = chars_of(left.subspan(at, size)) == chars_of(right.subspan(at, size));
      if (first_.file == nullptr) continue;
      first_.file->release(left.subspan(at, size));
      first_.file->release(right.subspan(at, size));
    }
    return equal;
  }

  // A weight of the same name goes first: what is packed of an equal one may be something else.
  int64_t identify(Weight weight) {
    for (const std::string& key : {weight.named_likeness(), weight.likeness()}) {
      const int64_t place = places_.find(key);
      if (place != Index::kAbsent && are_equal(weights_[place], weight)) return weights_[place].identity;
    }
    weight.identity = first_.constants.adopt(*weight.archive, weight.input);
    remember(weight);
    return weight.identity;
  }

  void identify_weights(Sibling& program) {
    const std::vector<bool> used = used_inputs(program.archive.program().graph);
    program.identities.resize(used.size());
    for (int64_t input = 0; input < std::ssize(used); ++input) {
      if (!program.is_weight(input)) continue;
      program.identities[input] = used[input] ? identify({&program.archive, input, 0})
                                              : first_.constants.adopt(program.archive, input);
    }
  }

  const Model::Impl& first_;
  std::list<Sibling> programs_;
  std::vector<Weight> weights_;
  Index places_;  // in weights_
};

Model Model::program(const std::string& name) const {
  if (name.empty()) fail("the name of a program cannot be empty");
  const Impl& first = impl_->first;
  // The first program owns the others, and each Model keeps the first alive.
  if (name == first.archive.program_name()) return Model({impl_, &first});
  const ForkSafeLock lock(first.mutex);
  if (first.siblings == nullptr) first.siblings = std::make_shared<Siblings>(first);
  return Model({impl_, &first.siblings->open(name)});
}

}  // namespace taper
