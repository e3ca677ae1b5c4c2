// What the program gets from its debugger, or from qemu, by semihosting.
#pragma once

// The next byte of the file that the command line names, or -1.
int read_byte(void);

void print_text(const char* text);
void print_number(unsigned number);

// The most that has been in use so far.
unsigned stack_bytes(void);
