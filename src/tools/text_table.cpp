#include "tools/text_table.h"

#include <iconv.h>

#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "formats/strings.h"

namespace taper {
namespace {

std::optional<std::string> converted_from(const char* encoding, std::string_view bytes) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) fail("this system cannot read {}", encoding);
  std::string converted(3 * bytes.size(), '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = converted.data();
  size_t left = bytes.size();
  size_t room = converted.size();
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  converted.resize(converted.size() - room);
  return left == 0 ? std::optional(converted) : std::nullopt;
}

std::string trimmed(std::string_view text) {
  while (strip_prefix(text, " ") || strip_prefix(text, "\t") || strip_prefix(text, "\u00A0") ||
         strip_prefix(text, "\uFEFF")) {
  }
  while (strip_suffix(text, " ") || strip_suffix(text, "\t") || strip_suffix(text, "\u00A0") ||
         strip_suffix(text, "\x1A")) {
  }
  return std::string(text);
}

// As RFC 4180, with any end of line. Without a delimiter, quotes count only if `has_quotes`.
std::vector<TableRow> split_cells(std::string_view text, char delimiter, bool has_quotes) {
  std::vector<TableRow> rows(1);
  std::string cell;
  bool is_quoted = false;
  for (size_t at = 0; at <= text.size(); ++at) {
    const char c = at < text.size() ? text[at] : '\n';
    const char next = at + 1 < text.size() ? text[at + 1] : '\0';
    if (c == '"' && has_quotes && (is_quoted || cell.find_first_not_of(' ') == std::string::npos)) {
      const bool is_doubled = is_quoted && next == '"';
      if (is_doubled) cell += text[at++];
      is_quoted = is_doubled || !is_quoted;
    } else if ((is_quoted && at < text.size()) || (c != delimiter && c != '\n' && c != '\r')) {
      cell += c == '\n' || c == '\r' ? ' ' : c;
    } else if (c != '\r' || next != '\n') {
      rows.back().push_back(trimmed(std::exchange(cell, {})));
      if (c != delimiter) rows.emplace_back();
    }
  }
  rows.pop_back();
  for (TableRow& row : rows) {
    while (row.size() > 1 && row.back().empty()) row.pop_back();
  }
  return rows;
}

}  // namespace

std::string as_utf8(std::string_view bytes) {
  const bool is_wide = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  std::optional<std::string> text = converted_from(is_wide ? "UTF-16" : "UTF-8", bytes);
  if (!text && !is_wide) text = converted_from("WINDOWS-1252", bytes);
  if (!text || text->find('\0') != std::string::npos)
    fail("it is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8");
  return text->substr(text->starts_with("\uFEFF") ? 3 : 0);
}

std::vector<TableRow> parse_table(std::string_view text, bool is_table) {
  if (text.size() > 5 && text.starts_with("sep=") && (text[5] == '\r' || text[5] == '\n'))
    return split_cells(text.substr(6), text[4], true);
  std::vector<TableRow> lines = split_cells(text, '\0', is_table);
  const auto filled = std::ranges::count_if(lines, [](const TableRow& line) { return !line[0].empty(); });
  for (const char delimiter : std::string_view(is_table ? "\t;,|" : "\t;,:")) {
    std::vector<TableRow> rows = split_cells(text, delimiter, true);
    const auto is_parted = [&](const TableRow& row) {
      int64_t number = 0;
      return row.size() > 1 &&
             (is_table || delimiter == '\t' || filled == 1 || parse_integer(row[0], number));
    };
    const auto has_text = [](const TableRow& row) { return row.size() > 1 || !row[0].empty(); };
    if (2 * std::ranges::count_if(rows, is_parted) <= std::ranges::count_if(rows, has_text)) {
      // A spreadsheet with empty columns ends each line in delimiters.
      const auto ends_in_it = [&](const TableRow& line) {
        return line[0].empty() || line[0].back() == delimiter;
      };
      if (!is_table || !std::ranges::all_of(lines, ends_in_it)) continue;
    }
    // The name after a number may hold the delimiter too.
    for (TableRow& row : rows) {
      for (; !is_table && delimiter != '\t' && filled > 1 && row.size() > 2; row.erase(row.begin() + 2))
        append(row[1], "{} {}", std::string(1, delimiter), row[2]);
    }
    return rows;
  }
  return lines;
}

}  // namespace taper
