// What differs on a microcontroller, which has one thread, no caches, and little room for code or a stack.
#pragma once

namespace taper {

#if __ARM_ARCH_PROFILE == 'M'
#define TAPER_MICROCONTROLLER 1
#else
#define TAPER_MICROCONTROLLER 0
#endif

inline constexpr bool kIsMicrocontroller = TAPER_MICROCONTROLLER;

}  // namespace taper
