#include "formats/pt2/pickle.h"

#include <algorithm>

#include "core/fail.h"
#include "formats/strings.h"

namespace taper {
namespace {

// Those that Python writes for protocols 2 to 5, named as in its pickletools.
enum PickleOpcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kPop = '0',
  kPopMark = '1',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNoneOpcode = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobalOpcode = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kNewObj = 0x81,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8A,
  kShortBinUnicode = 0x8C,
  kEmptySet = 0x8F,
  kAddItems = 0x90,
  kFrozenSet = 0x91,
  kNewObjEx = 0x92,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
  kByteArray8 = 0x96,
};

void require_well_formed(bool holds) {
  if (!holds) fail("a pickle is truncated or malformed");
}

int64_t sign_extended(std::string_view bytes) {
  const size_t spare = (64 - 8 * bytes.size()) % 64;
  return static_cast<int64_t>(little_endian(bytes) << spare) >> spare;
}

std::string pickle_key(const Pickled* container, std::string_view key) {
  return text("{} {}", reinterpret_cast<uintptr_t>(container), key);
}

}  // namespace

const Pickled& Pickled::item(size_t place) const {
  require_well_formed(place < items.size());
  return *items[place];
}

int64_t Pickled::to_integer() const {
  require_well_formed(kind == Kind::kInt);
  return integer;
}

Pickle::Pickle(std::string_view bytes) : rest_(bytes) {
  for (uint8_t opcode = 0; (opcode = take_number(1)) != kStop;) execute(opcode);
  top();
}

Pickle::~Pickle() = default;

const Pickled* Pickle::find(const Pickled& object, std::string_view key) const {
  for (const Pickled* container : {&object, object.state}) {
    const int64_t place = keys_.find(pickle_key(container, key));
    if (place != Index::kAbsent) return container->items[place];
  }
  return nullptr;
}

std::string_view Pickle::take(uint64_t count) {
  require_well_formed(count <= rest_.size());
  const std::string_view taken(rest_.data(), count);
  rest_.remove_prefix(count);
  return taken;
}

uint64_t Pickle::take_number(int width) { return little_endian(take(width)); }

void Pickle::push(Pickled* value) { stack_.push_back(value); }

Pickled& Pickle::push_new(Pickled::Kind kind, int64_t integer) {
  auto& value = region_.make<Pickled>();
  value.kind = kind;
  value.integer = integer;
  push(&value);
  return value;
}

Pickled& Pickle::top() {
  require_well_formed(!stack_.empty() && stack_.back() != nullptr);
  return *stack_.back();
}

Pickled& Pickle::pop() {
  Pickled& value = top();
  stack_.pop_back();
  return value;
}

// Removes the last mark, and counts the values that followed it.
size_t Pickle::count_to_mark() {
  size_t first = stack_.size();
  while (first > 0 && stack_[first - 1] != nullptr) --first;
  require_well_formed(first > 0);
  stack_.erase(stack_.begin() + static_cast<ptrdiff_t>(first - 1));
  return stack_.size() + 1 - first;
}

void Pickle::push_tuple(size_t count) {
  const std::span<Pickled*> items = region_.array<Pickled*>(count);
  while (count > 0) items[--count] = &pop();
  push_new(Pickled::Kind::kContainer).items = items;
}

// Moves the last `count` values into the container below them. If `keyed`, keys and values alternate.
void Pickle::extend(size_t count, bool keyed) {
  push_tuple(count);
  const Pickled& added = pop();
  Pickled& container = top();
  require_well_formed(!keyed || count % 2 == 0);
  for (size_t place = 0; place < count; ++place) {
    const size_t size = container.items.size();
    const Pickled* key = keyed ? added.items[place++] : nullptr;
    if (keyed && key->kind == Pickled::Kind::kString) {
      key_bytes_ += key->text.size();
      if (key_bytes_ > kMaxPickleKeyBytes) {
        fail("the keys in a pickle are over {} bytes, which is the limit", kMaxPickleKeyBytes);
      }
      keys_.insert(pickle_key(&container, key->text), static_cast<int64_t>(size));
    }
    Pickled** items = container.items.data();
    if (size >= container.capacity) {
      container.capacity = 2 * size + 1;
      items = region_.array<Pickled*>(container.capacity).data();
      std::copy(container.items.begin(), container.items.end(), items);
    }
    items[size] = added.items[place];
    container.items = {items, size + 1};
  }
}

void Pickle::call() {
  const Pickled& arguments = pop();
  const Pickled& callee = pop();
  Pickled& result = push_new(Pickled::Kind::kCall);
  result.arguments = &arguments;
  if (callee.kind != Pickled::Kind::kGlobal) return;
  result.module = callee.module;
  result.text = callee.text;
}

// Python numbers what it remembers from zero up.
void Pickle::remember(uint64_t place) {
  require_well_formed(place <= memo_.size());
  Pickled* const value = &top();
  if (place == memo_.size()) memo_.push_back(value);
  memo_[place] = value;
}

void Pickle::execute(uint8_t opcode) {
  using Kind = Pickled::Kind;
  switch (opcode) {
    case kProto: take(1); break;
    case kFrame: take(8); break;
    case kMark: push(nullptr); break;
    case kPopMark: push_tuple(count_to_mark()); [[fallthrough]];
    case kPop: pop(); break;

    case kNoneOpcode: push_new(Kind::kOpaque); break;
    case kNewTrue:
    case kNewFalse: push_new(Kind::kBool, opcode == kNewTrue ? 1 : 0); break;
    case kBinInt1:
    case kBinInt2: push_new(Kind::kInt, static_cast<int64_t>(take_number(opcode == kBinInt1 ? 1 : 2))); break;
    case kBinInt:
    case kLong1: {
      const std::string_view bytes = take(opcode == kBinInt ? 4 : take_number(1));
      Pickled& number = push_new(bytes.size() <= 8 ? Kind::kInt : Kind::kOpaque);
      if (number.kind == Kind::kInt) number.integer = sign_extended(bytes);
      break;
    }
    case kBinFloat: push_new(Kind::kFloat, static_cast<int64_t>(__builtin_bswap64(take_number(8)))); break;
    case kShortBinBytes:
    case kShortBinUnicode: push_new(Kind::kString).text = take(take_number(1)); break;
    case kBinBytes:
    case kBinUnicode:
    case kByteArray8: push_new(Kind::kString).text = take(take_number(opcode == kByteArray8 ? 8 : 4)); break;

    case kEmptyTuple:
    case kEmptyList:
    case kEmptyDict:
    case kEmptySet: push_tuple(0); break;
    case kTuple1:
    case kTuple2:
    case kTuple3: push_tuple(opcode - kTuple1 + 1); break;
    case kTuple:
    case kFrozenSet: push_tuple(count_to_mark()); break;
    case kAppend: extend(1, false); break;
    case kSetItem: extend(2, true); break;
    case kAppends:
    case kAddItems:
    case kSetItems: extend(count_to_mark(), opcode == kSetItems); break;

    case kGlobalOpcode: {
      Pickled& global = push_new(Kind::kGlobal);
      global.module = take_until(rest_, "\n");
      global.text = take_until(rest_, "\n");
      break;
    }
    case kStackGlobal: {
      const Pickled& name = pop();
      const Pickled& module = pop();
      Pickled& global = push_new(Kind::kGlobal);
      global.module = module.text;
      global.text = name.text;
      break;
    }
    case kNewObjEx: pop(); [[fallthrough]];
    case kNewObj:
    case kReduce: call(); break;
    case kBuild: {
      // A class with __slots__ saves the pair (its dict, its slots).
      const Pickled& state = pop();
      const bool has_slots = state.capacity == 0 && state.items.size() == 2;
      top().state = has_slots ? state.items[1] : &state;
      break;
    }
    case kBinPersId: {
      const Pickled& id = pop();
      push_new(Kind::kPersistentId).arguments = &id;
      break;
    }

    case kMemoize: remember(memo_.size()); break;
    case kBinPut:
    case kLongBinPut: remember(take_number(opcode == kBinPut ? 1 : 4)); break;
    case kBinGet:
    case kLongBinGet: {
      const uint64_t place = take_number(opcode == kBinGet ? 1 : 4);
      require_well_formed(place < memo_.size());
      push(memo_[place]);
      break;
    }
    default: fail("a pickle has the opcode {}, which is not of protocols 2 to 5", opcode);
  }
}

}  // namespace taper
