// What the C API's handles hold, and how its functions turn exceptions into statuses.
#pragma once

#include <span>
#include <vector>

#include "core/region.h"
#include "core/text.h"
#include "taper/c_api.h"
#include "taper/session.h"

struct TaperOptions {
  taper::LoadOptions loading;
  taper::SessionOptions session;
  taper::GenerateOptions generation;
  std::vector<std::string> libraries;
  std::vector<std::string> training;  // names and values in turn
};

struct TaperModel {
  explicit TaperModel(taper::Model loaded);

  taper::Model model;
  taper::Region shapes;
  std::vector<TaperPort> inputs;
  std::vector<TaperPort> outputs;
};

struct TaperSession {
  explicit TaperSession(taper::Session opened);

  taper::Session session;
  taper::Region shapes;
  std::vector<taper::Port> buffer_ports;
  std::vector<TaperPort> buffers;
};

namespace taper {

struct Misuse : Error {
  using Error::Error;
};

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) throw Misuse(text("the argument '{}' is null", name));
  return *pointer;
}

template <class T>
std::span<T> given_array(T* items, size_t count, size_t wanted, const char* name) {
  if (count != wanted)
    throw Misuse(text("the array '{}' has {} items, but the model has {}", name, count, wanted));
  return {count == 0 ? nullptr : &given(items, name), count};
}

// Also sets this thread's last error.
TaperStatus report_current_exception() noexcept;

template <class Action>
TaperStatus guarded(const Action& action) noexcept {
  try {
    action();
    return TAPER_OK;
  } catch (...) {
    return report_current_exception();
  }
}

template <class Handle, class Make>
TaperStatus make_handle(Handle** handle, const char* name, const Make& make) noexcept {
  return guarded([&] {
    given(handle, name) = nullptr;
    *handle = make();
  });
}

inline TaperOptions or_defaults(const TaperOptions* options) {
  return options != nullptr ? *options : TaperOptions{};
}

}  // namespace taper
