#include "mutator.h"

#include <algorithm>
#include <random>
#include <vector>

#include "api/registry.h"
#include "formats/zip.h"
#include "graph/schema.h"
#include "targets.h"

namespace taper::fuzz {
namespace {

using Words = std::vector<std::string>;

const Words kIntegers = {"0",
                         "1",
                         "-1",
                         "2",
                         "-2",
                         "3",
                         "17",
                         "64",
                         "255",
                         "65536",
                         "2147483647",
                         "2147483648",
                         "-1000",
                         "4096",
                         "4294967296",
                         "4294967297",
                         "-2147483649",
                         "72057594037927936",
                         "4611686018427387904",
                         "9223372036854775807",
                         "-9223372036854775807",
                         "-9223372036854775808"};
const Words kReals = {"0.0",  "-0.0",  "1.0",   "-1.0",   "0.5",     "1e-9",         "1e-320",       "3e9",
                      "1e19", "-1e19", "1e308", "-1e308", "\"NaN\"", "\"Infinity\"", "\"-Infinity\""};
const Words kDTypes = {"1", "2", "3", "4", "5", "6", "7", "8", "10", "12", "13"};

// A number, string or bool, and the key that it stands under.
struct Token {
  std::string_view key;
  std::string_view text;
  bool in_nodes = false;
};

std::vector<Token> tokens_of(std::string_view json) {
  std::vector<Token> tokens;
  std::string_view key;
  bool in_nodes = false;
  for (size_t at = 0; at < json.size();) {
    size_t end = at + 1;
    if (json[at] == '"') {
      while (end < json.size() && json[end] != '"') end += json[end] == '\\' ? 2 : 1;
      ++end;
    } else if (json[at] == '-' || std::isalnum(static_cast<unsigned char>(json[at])) != 0) {
      end = std::min(json.find_first_of(",]} ", at), json.size());
    } else {
      ++at;
      continue;
    }
    const std::string_view text = json.substr(at, end - at);
    at = end;
    if (at < json.size() && json[at] == ':') {
      key = text.substr(1, text.size() - 2);
      in_nodes = key == "nodes" || (in_nodes && key != "tensor_values");
    } else if (text != "null" && key != "kind" && key != "layout") {
      tokens.push_back({key, text, in_nodes});
    }
  }
  return tokens;
}

// By the operator's name as a file has it, with its quotes.
const std::map<std::string, Params, std::less<>>& operators() {
  static const auto all = [] {
    std::map<std::string, Params, std::less<>> found;
    for (const Entry* entry : linked_registry()) {
      if (entry->kind != Entry::Kind::kOperator) continue;
      const auto& op = *static_cast<const Operator*>(entry);
      std::string name(op.name());
      if (name.find('.') == std::string::npos) name += ".default";
      found["\"torch.ops." + name.replace(name.find("::"), 2, ".") + '"'] = parse_schema(op.schema).args;
    }
    return found;
  }();
  return all;
}

Params parameters_of(std::string_view target) {
  const auto found = operators().find(target);
  return found != operators().end() ? found->second : Params{};
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  size_t below(size_t count) { return random_() % count; }

  void change(std::string& json) {
    const std::vector<Token> all = tokens_of(json);
    // Mostly operators' arguments, and the types of tensors.
    const size_t kind = below(10);
    const std::vector<Token> chosen = those(all, [&](const Token& token) {
      if (kind < 5) return token.in_nodes && token.key.starts_with("as_");
      if (kind < 6) return token.in_nodes && (token.key == "target" || below(4) == 0);
      return kind == 9 || token.key == "as_int" || token.key == "dtype";
    });
    if (chosen.empty()) return;
    const Token token = chosen[below(chosen.size())];
    const std::string replacement = other_than(token, all);
    const bool everywhere = below(kind < 6 ? 8 : 2) == 0;
    const std::vector<Token> replaced = those(all, [&](const Token& other) {
      return other.text.data() == token.text.data() ||
             (everywhere && other.key == token.key && other.text == token.text);
    });
    std::string changed;
    const char* copied = json.data();
    for (const Token& each : replaced) {
      changed.append(copied, each.text.data()).append(replacement);
      copied = each.text.data() + each.text.size();
    }
    json = changed.append(copied, json.data() + json.size() - copied);
  }

  // An export leaves out the arguments that have their defaults.
  void add_argument(std::string& json) {
    const auto targets = those(tokens_of(json), [](const Token& token) { return token.key == "target"; });
    if (targets.empty()) return;
    const std::string_view target = targets[below(targets.size())].text;
    const Params params = parameters_of(target);
    const size_t start = json.find('[', target.data() - json.data()) + 1;
    const std::string_view given =
        std::string_view(json).substr(start, json.find("\"outputs\"", start) - start);
    for (int tries = 0; tries < params.count; ++tries) {
      const Param& param = params.items[below(params.count)];
      const std::string name = R"({"name":")" + std::string(param.name) + R"(","arg":{)";
      const std::string argument = argument_for(param);
      if (argument.empty() || given.find(name) != std::string::npos) continue;
      json.insert(start, name + argument + R"(},"kind":2},)");
      return;
    }
  }

  // Empties a list of numbers, or drops its first.
  void shorten_list(std::string& json) {
    std::vector<size_t> starts;
    for (size_t at = 0; (at = json.find("\"as_ints\":[", at)) != std::string::npos;)
      starts.push_back(at += 11);
    if (starts.empty()) return;
    const size_t start = starts[below(starts.size())];
    const size_t end = json.find_first_of(below(2) == 0 ? "]" : ",]", start);
    if (end != std::string::npos) json.erase(start, end - start + (json[end] == ',' ? 1 : 0));
  }

 private:
  template <class Keep>
  static std::vector<Token> those(const std::vector<Token>& tokens, const Keep& keep) {
    std::vector<Token> kept;
    std::copy_if(tokens.begin(), tokens.end(), std::back_inserter(kept), keep);
    return kept;
  }

  // Mostly one whose arguments start alike.
  std::string operator_like(std::string_view target) {
    const Params own = parameters_of(target);
    for (int tries = 0;; ++tries) {
      const auto& [name, other] =
          *std::next(operators().begin(), static_cast<ptrdiff_t>(below(operators().size())));
      bool alike = true;
      for (int at = 0; at < std::min(own.count, 3); ++at)
        alike = alike && own.items[at].name == other.items[at].name;
      if (alike || tries == 100) return name;
    }
  }

  std::string integer() {
    return below(2) == 0 ? std::to_string(static_cast<int>(below(12)) - 3)
                         : kIntegers[below(kIntegers.size())];
  }

  // Empty for a kind that no literal gives.
  std::string argument_for(const Param& param) {
    using Kind = Param::Kind;
    if (param.optional && below(8) == 0) return R"("as_none":true)";
    if (param.kind == Kind::kInt && param.list) {
      std::string items = integer();
      for (size_t more = below(4); more > 0; --more) items += ',' + integer();
      return R"("as_ints":[)" + items + ']';
    }
    const bool is_number =
        param.kind == Kind::kScalar || (param.kind == Kind::kTensor && param.name == "other");
    if (param.kind == Kind::kInt || (is_number && below(2) == 0)) return R"("as_int":)" + integer();
    if (param.kind == Kind::kFloat || is_number) return R"("as_float":)" + kReals[below(kReals.size())];
    if (param.kind == Kind::kBool) return below(2) == 0 ? R"("as_bool":true)" : R"("as_bool":false)";
    return param.kind == Kind::kDType ? R"("as_scalar_type":)" + kDTypes[below(kDTypes.size())] : "";
  }

  std::string other_than(const Token& token, const std::vector<Token>& all) {
    if (token.key == "target") return operator_like(token.text);
    if (token.text == "true" || token.text == "false") return token.text == "true" ? "false" : "true";
    if (token.key.starts_with("as_float")) return kReals[below(kReals.size())];
    if (token.key == "dtype" || token.key == "as_scalar_type") return kDTypes[below(kDTypes.size())];
    if (token.text[0] == '"' || below(8) == 0) {
      const auto alike = those(all, [&](const Token& other) { return other.key == token.key; });
      return std::string(alike[below(alike.size())].text);
    }
    if (token.key == "as_ints" && below(8) == 0)
      return std::string(token.text) + ',' + std::to_string(below(4));
    // A negative size is refused at once, and a huge one is not run.
    return token.in_nodes || below(8) == 0 ? integer() : std::to_string(below(10));
  }

  std::mt19937 random_;
};

}  // namespace

std::string with_changed_values(Bytes archive, unsigned seed) {
  Mutator mutator(seed);
  std::map<std::string, std::string> files;
  const Zip zip(archive);
  for (const ZipEntry& entry : zip.entries()) {
    std::string& contents = files[std::string(entry.name)] = chars_of(entry.read().bytes);
    const bool is_graph = entry.name.find("/models/") != std::string::npos;
    if (!entry.name.ends_with(".json") || (!is_graph && mutator.below(32) != 0)) continue;
    const size_t way = mutator.below(16);
    if (way == 0) {
      mutator.shorten_list(contents);
    } else if (way < 5) {
      mutator.add_argument(contents);
    } else {
      mutator.change(contents);
    }
  }
  return zip_of(files);
}

}  // namespace taper::fuzz
