// Starts a Cortex-M4 that has no operating system.

#include "board.h"

#include <stdint.h>
#include <string.h>

// From board.ld.
extern char stack_bottom[], stack_top[], bss_start[], bss_end[], data_start[], data_end[], data_in_flash[];

int main(void);

enum { kOpen = 0x01, kWrite = 0x04, kRead = 0x06, kCommandLine = 0x15, kExit = 0x18 };
enum { kFinished = 0x20026, kFailed = 0x20023, kUnusedStack = 0x5A };

static int file;

static int ask_host(int request, uintptr_t argument) {
  register int result __asm__("r0") = request;
  register uintptr_t given __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xAB" : "+r"(result) : "r"(given) : "memory");
  return result;
}

int read_byte(void) {
  unsigned char byte = 0;
  const uintptr_t block[] = {file, (uintptr_t)&byte, 1};
  return ask_host(kRead, (uintptr_t)block) == 0 ? byte : -1;
}

void print_text(const char* text) { ask_host(kWrite, (uintptr_t)text); }

void print_number(unsigned number) {
  if (number >= 10) print_number(number / 10);
  print_text((char[]){(char)('0' + number % 10), 0});
}

unsigned stack_bytes(void) {
  const char* deepest = stack_bottom;
  while (*deepest == kUnusedStack) ++deepest;
  return stack_top - deepest;
}

static __attribute__((noinline)) void open_file(void) {
  char path[256];
  uintptr_t line[] = {(uintptr_t)path, sizeof path};
  ask_host(kCommandLine, (uintptr_t)line);
  const uintptr_t block[] = {(uintptr_t)path, 0, line[1]};
  file = ask_host(kOpen, (uintptr_t)block);
}

static void start(void) {
  *(volatile uint32_t*)0xE000ED88 |= 0xF << 20;  // turns the floating-point unit on
  __asm__ volatile("dsb\nisb");
  memset(stack_bottom, kUnusedStack, stack_top - stack_bottom - 64);
  memset(bss_start, 0, bss_end - bss_start);
  memcpy(data_start, data_in_flash, data_end - data_start);
  open_file();
  ask_host(kExit, file >= 0 && main() == 0 ? kFinished : kFailed);
}

static void fault(void) { ask_host(kExit, kFailed); }

__attribute__((section(".vectors"), used)) static const void* const kVectors[] = {stack_top, start, fault,
                                                                                  fault};
