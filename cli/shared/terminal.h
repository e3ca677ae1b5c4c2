// All that the tool prints goes through here, so that text from a model cannot drive the user's terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace taper::cli {

// Control characters become \u001b and the like, and bytes that are not UTF-8 become \ufffd. Compact JSON
// stays valid, since those are its own escapes. The characters in `keep` pass as they are.
std::string printable(std::string_view text, std::string_view keep = {});

void print_line(std::string_view line);

// Prints the rows indented, with their columns aligned.
using Row = std::vector<std::string>;
void print_table(const std::vector<Row>& rows);

// Byte for byte into a file or a pipe, and as printable lines on a terminal.
void print_contents(std::string_view contents);

void print_error(std::string_view message);

// On standard error, as "warning: message".
void print_note(std::string_view kind, std::string_view message);

// Runs `program` and returns its exit status, or reports what it throws and returns 1. A failed write is such
// an error, not a signal, unless the reader has closed the pipe.
int run_program(int (*program)(int argc, char** argv), int argc, char** argv);

}  // namespace taper::cli
