// Lets `taper build` see which of the registry's entries lowering uses, and on whose behalf.
#pragma once

#include <span>

#include "graph/entry.h"

namespace taper {

class Watcher {
 public:
  // The catalog has answered a look-up with this entry.
  virtual void found(const Entry& entry) = 0;

  // These enclose the code of an operator or a rewrite, unless it throws. A rewrite may decline.
  virtual void enter(const Entry& entry, std::span<const Arg> args) = 0;
  virtual void leave(bool applied) = 0;

 protected:
  ~Watcher() = default;
};

extern constinit thread_local Watcher* current_watcher;

}  // namespace taper
