#include "shared/terminal.h"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <new>

#include "core/fail.h"

namespace taper::cli {
namespace {

bool is_control(unsigned code) {
  const bool changes_direction = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || changes_direction;
}

// A reader that has had enough, as `head` does, is no failure. The command still writes its files.
void fail_to_write() {
  if (errno != EPIPE) fail("cannot write to standard output: {}", std::strerror(errno));
}

void write_out(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size()) fail_to_write();
}

}  // namespace

std::string printable(std::string_view text, std::string_view keep) {
  std::string out;
  while (!text.empty()) {
    rapidjson::MemoryStream stream(text.data(), text.size());
    unsigned code = 0;
    const bool valid = rapidjson::UTF8<>::Decode(stream, &code);
    const size_t length = valid ? stream.Tell() : 1;
    if (valid && (!is_control(code) || keep.find(text.front()) != std::string_view::npos)) {
      out += text.substr(0, length);
    } else {
      std::array<char, 12> escape{};
      std::snprintf(escape.data(), escape.size(), "\\u%04x", valid ? code : 0xFFFDU);
      out += escape.data();
    }
    text.remove_prefix(length);
  }
  return out;
}

void print_line(std::string_view line) { write_out(printable(line) + '\n'); }

void print_table(const std::vector<Row>& rows) {
  // One huge name must not pad every row to its length.
  constexpr size_t kMaxWidth = 60;
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::clamp(row[i].size(), widths[i], kMaxWidth);
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      append(line, "  {}", row[i]);
      line.append(widths[i] - std::min(widths[i], row[i].size()), ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    print_line(line);
  }
}

void print_contents(std::string_view contents) {
  if (isatty(STDOUT_FILENO) != 0) return write_out(printable(contents, "\n\t"));
  write_out(contents);
}

void print_error(std::string_view message) {
  std::fflush(stdout);  // so that a report comes before its error where both go to one file
  print_note("error", message);
}

void print_note(std::string_view kind, std::string_view message) {
  std::fprintf(stderr, "%s\n", printable(text("{}: {}", kind, message), "\n").c_str());
}

int run_program(int (*program)(int argc, char** argv), int argc, char** argv) {
#ifndef _WIN32
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
#endif
  try {
    const int status = program(argc, argv);
    if (std::fflush(stdout) != 0) fail_to_write();
    return status;
  } catch (const std::bad_alloc&) {
    std::fputs("error: out of memory\n", stderr);
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return 1;
}

}  // namespace taper::cli
