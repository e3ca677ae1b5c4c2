#include "api/heap.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace taper {

constinit Heap heap;

namespace {

void* counted_or_null(size_t size, std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) {
  void* memory = nullptr;
  if (++heap.allocations == heap.failing) return nullptr;
  if (posix_memalign(&memory, std::max(static_cast<size_t>(alignment), sizeof(void*)), size) != 0)
    return nullptr;
  heap.bytes += static_cast<int64_t>(malloc_usable_size(memory));
  ++heap.blocks;
  return memory;
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

void release(void* memory) {
  if (memory == nullptr) return;
  heap.bytes -= static_cast<int64_t>(malloc_usable_size(memory));
  --heap.blocks;
  std::free(memory);
}

}  // namespace
}  // namespace taper

// Every form, since under a sanitizer the others do not forward to the plain one.
void* operator new(size_t size) { return taper::or_throw(taper::counted_or_null(size)); }
void* operator new[](size_t size) { return taper::or_throw(taper::counted_or_null(size)); }
void* operator new(size_t size, const std::nothrow_t&) noexcept { return taper::counted_or_null(size); }
void* operator new[](size_t size, const std::nothrow_t&) noexcept { return taper::counted_or_null(size); }
void* operator new(size_t size, std::align_val_t to) {
  return taper::or_throw(taper::counted_or_null(size, to));
}
void* operator new[](size_t size, std::align_val_t to) {
  return taper::or_throw(taper::counted_or_null(size, to));
}
void operator delete(void* memory) noexcept { taper::release(memory); }
void operator delete[](void* memory) noexcept { taper::release(memory); }
void operator delete(void* memory, size_t) noexcept { taper::release(memory); }
void operator delete[](void* memory, size_t) noexcept { taper::release(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { taper::release(memory); }
void operator delete[](void* memory, std::align_val_t) noexcept { taper::release(memory); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept { taper::release(memory); }
void operator delete[](void* memory, size_t, std::align_val_t) noexcept { taper::release(memory); }
