// Python's pickle format, read as data. A call is recorded, never made. Reading takes one step for each
// opcode and follows no reference, so cycles and sharing cost nothing; whoever walks the result bounds the
// walk.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/index.h"
#include "core/region.h"

namespace taper {

inline constexpr int64_t kMaxPickleBytes = int64_t{8} << 20;  // room for some 50,000 tensors
inline constexpr size_t kMaxPickleKeyBytes = size_t{8}
                                             << 20;  // over all dicts, as a shared key is cheap to repeat

struct Pickled {
  enum class Kind : uint8_t {
    kOpaque,  // None, or an integer beyond 64 bits
    kBool,
    kInt,
    kFloat,
    kString,     // also bytes
    kContainer,  // a tuple, list, set or dict
    kGlobal,     // `module` and `text` name it
    kCall,       // of the global that `module` and `text` name
    kPersistentId,
  };

  // An Error if there is no such item, or if this is no integer.
  const Pickled& item(size_t place) const;
  int64_t to_integer() const;

  Kind kind = Kind::kOpaque;
  uint32_t capacity = 0;  // of `items`, once it has grown; a tuple's stays 0
  int64_t integer = 0;    // or a float's bits
  std::string_view module;
  std::string_view text;
  std::span<Pickled*> items;           // of a dict, its values
  const Pickled* arguments = nullptr;  // of a call or a persistent id
  const Pickled* state = nullptr;      // an object's attributes
};

class Pickle {
 public:
  // Strings point into `bytes`.
  explicit Pickle(std::string_view bytes);
  ~Pickle();

  const Pickled& root() const { return *stack_.back(); }

  // A dict's value or an object's attribute under a string, or null.
  const Pickled* find(const Pickled& object, std::string_view key) const;

 private:
  void execute(uint8_t opcode);
  std::string_view take(uint64_t count);
  uint64_t take_number(int width);
  void push(Pickled* value);
  Pickled& push_new(Pickled::Kind kind, int64_t integer = 0);
  Pickled& pop();
  Pickled& top();
  size_t count_to_mark();
  void push_tuple(size_t count);
  void extend(size_t count, bool keyed);
  void call();
  void remember(uint64_t place);

  std::string_view rest_;
  size_t key_bytes_ = 0;
  Region region_;
  std::vector<Pickled*> stack_;  // null is a mark
  std::vector<Pickled*> memo_;
  Index keys_;  // from a container's address and a key to the place of its item
};

}  // namespace taper
