#include "core/platform.h"

#include <cstdlib>

namespace taper {

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace taper
