#include "tools/labels.h"

#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "formats/json.h"
#include "formats/strings.h"
#include "tools/text_table.h"

namespace taper {
namespace {

using Names = std::vector<std::string>;

std::string folded(std::string word) {
  std::ranges::transform(word, word.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return word;
}

std::string_view cell(const TableRow& row, size_t column) {
  return column < row.size() ? row[column] : std::string_view();
}

// A spreadsheet may have made 3.0 of 3.
std::optional<int64_t> number_in_cell(std::string_view text) {
  int64_t number = 0;
  const size_t point = text.find_first_of(".,");
  if (point != std::string_view::npos && text.find_first_not_of('0', point + 1) == std::string_view::npos)
    text = text.substr(0, point);
  return parse_integer(text, number) ? std::optional(number) : std::nullopt;
}

// By its heading, or else the last that is not all numbers.
size_t name_column(std::span<const TableRow> rows, const TableRow& heading, size_t numbers) {
  const size_t width = std::ranges::max(rows, {}, &TableRow::size).size();
  const auto has_words = [&](size_t column) {
    return column != numbers && std::ranges::any_of(rows, [&](const TableRow& row) {
             return !cell(row, column).empty() && !number_in_cell(cell(row, column));
           });
  };
  for (const char* word : {"name", "label", "class", ""}) {
    for (size_t column = width; column-- > 0;) {
      if (has_words(column) && contains(folded(std::string(cell(heading, column))), word)) return column;
    }
  }
  return numbers == width - 1 ? 0 : width - 1;
}

// Nothing unless this column numbers the rows. Those before the first and after the last are titles and
// notes.
std::optional<Names> by_number(std::span<const TableRow> rows, size_t column, int64_t classes) {
  const auto is_numbered = [&](const TableRow& row) {
    return row.size() > 1 && number_in_cell(cell(row, column));
  };
  const auto first = std::ranges::find_if(rows, is_numbered);
  std::vector<TableRow> body;
  std::copy_if(first, rows.end(), std::back_inserter(body), is_numbered);
  if (body.empty() || (std::ssize(body) != classes && 2 * body.size() <= rows.size())) return std::nullopt;
  const size_t named = name_column(body, first == rows.begin() ? TableRow() : first[-1], column);
  const auto number_of = [&](const TableRow& row) { return number_in_cell(row[column]).value_or(0); };
  const bool counts_from_one =
      std::ssize(body) == classes && number_of(std::ranges::min(body, {}, number_of)) == 1;
  Names names(classes);
  for (const TableRow& row : body) {
    const int64_t number = number_of(row);
    const int64_t place = counts_from_one ? number - 1 : number;
    if (place < 0 || place >= classes) fail("it names a class {}, but the model has {}", number, classes);
    if (!names[place].empty()) fail("it names the class {} twice", number);
    names[place] = cell(row, named);
  }
  return names;
}

bool is_heading(const TableRow& row) {
  return std::ranges::any_of(row, [](const std::string& title) {
    const std::string word = folded(title);
    return std::ranges::any_of(std::array{"name", "label", "class", "categor", "background"},
                               [&](const char* part) { return contains(word, part); });
  });
}

Names names_in_rows(std::vector<TableRow> rows, int64_t classes) {
  const auto is_blank = [](const TableRow& row) { return std::ranges::all_of(row, &std::string::empty); };
  while (!rows.empty() && is_blank(rows.back())) rows.pop_back();
  // A list may leave a class without a name.
  if (std::ssize(rows) != classes || is_blank(rows[0])) std::erase_if(rows, is_blank);
  if (std::ssize(rows) > classes)
    std::erase_if(rows, [](const TableRow& row) { return row[0].starts_with('#') && row.size() == 1; });
  if (rows.empty()) fail("it is empty");
  if (rows.size() == 1 && std::ssize(rows[0]) == classes) return rows[0];
  constexpr size_t kMostColumns = 16;
  for (size_t column = 0; column < kMostColumns; ++column) {
    if (std::optional<Names> names = by_number(rows, column, classes)) return *names;
  }
  const int64_t spare = std::ssize(rows) - classes;
  if (spare != 0 && (spare < 0 || spare > 3 || !is_heading(rows[spare - 1])))
    fail("it has {} names, but the model has {} classes", rows.size(), classes);
  const std::span<const TableRow> body = std::span(rows).subspan(spare);
  const size_t named = name_column(body, spare > 0 ? rows[spare - 1] : TableRow(), SIZE_MAX);
  Names names;
  for (const TableRow& row : body) names.emplace_back(cell(row, named).empty() ? row[0] : row[named]);
  return names;
}

// A list, or an object from numbers to names or the other way round. Of a list in place of a name, the last
// counts.
std::vector<TableRow> rows_in_json(const Json& whole) {
  const Json* list = &whole;
  for (const Json& member : whole.is_array() ? std::span<const Json>() : whole.items()) {
    if (find_word("id2label labels classes names ", member.key()) >= 0 && !member.children().empty())
      list = &member;
  }
  std::vector<TableRow> rows;
  for (const Json& item : list->items()) {
    const std::string name((item.children().empty() ? item : item.children().back()).text());
    rows.push_back({list->is_array() ? text("{}", rows.size()) : std::string(item.key()), name});
  }
  return rows;
}

}  // namespace

std::vector<std::string> parse_labels(std::string_view contents, const std::string& name,
                                      int64_t classes) try {
  if (contents.size() > kMaxLabelBytes) fail("it has over {} bytes, which is the limit", kMaxLabelBytes);
  if (contents.starts_with("PK\3\4")) fail("it is a spreadsheet or another archive: save it as CSV");
  const std::string decoded = as_utf8(contents);
  const std::string lower = folded(name);
  const size_t start = std::min(decoded.find_first_not_of(" \t\r\n"), decoded.size());
  const size_t second = std::min(decoded.find_first_not_of(" \t\r\n", start + 1), decoded.size());
  if (!lower.ends_with(".json") &&
      !((decoded[start] == '{' || decoded[start] == '[') && decoded[second] == '"'))
    return names_in_rows(parse_table(decoded, lower.ends_with(".csv") || lower.ends_with(".tsv")), classes);
  Region region;
  const std::vector<TableRow> rows = rows_in_json(parse_json(decoded, region));
  if (!rows.empty() && rows[0][0] == "0" && rows.back()[0] == text("{}", rows.size() - 1) &&
      std::ssize(rows) != classes)
    fail("it has {} names, but the model has {} classes", rows.size(), classes);
  return names_in_rows(rows, classes);
} catch (const Error& error) {
  fail("{}: {}", name, error.what());
}

}  // namespace taper
