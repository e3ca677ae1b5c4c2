// The one exception type that taper throws, apart from the std::bad_alloc of a small allocation.
#pragma once

#include <stdexcept>

namespace taper {

// what() names the cause and, where there is one, the node, its operator and its Python source line.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace taper
