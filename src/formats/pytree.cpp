#include "formats/pytree.h"

#include "core/fail.h"
#include "formats/strings.h"

namespace taper {
namespace {

// As Python's repr writes it, but an enum as Class.NAME.
// NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth
void append_key(std::string& out, const Json& key) {
  if (key.kind() == Json::Kind::kObject) {
    const std::string_view type = key.find("fqn").text();
    return append(out, "{}.{}", type.substr(type.find_last_of(":.") + 1), key.find("name").text());
  }
  if (key.is_array()) {
    out += '(';
    for (const Json& item : key.items()) {
      if (&item != key.children().data()) out += ", ";
      append_key(out, item);
    }
    return append(out, key.children().size() == 1 ? ",)" : ")");
  }
  if (key.kind() == Json::Kind::kBool) return append(out, key.integer() != 0 ? "True" : "False");
  if (!key.is_string()) return append(out, key.is_null() ? "None" : "{}", key.text());
  const char quote = contains(key.text(), "'") && !contains(key.text(), "\"") ? '"' : '\'';
  out += quote;
  for (const char c : key.text()) {
    const size_t escape = std::string_view("\n\r\t").find(c);
    if (c == quote || c == '\\' || escape != std::string_view::npos) out += '\\';
    out += escape != std::string_view::npos ? "nrt"[escape] : c;
  }
  out += quote;
}

bool is_name_char(char c) {
  const auto code = static_cast<uint8_t>(c);
  return code >= 0x80 || c == '_' || (c >= '0' && c <= '9') || ((code | 0x20) >= 'a' && (code | 0x20) <= 'z');
}

// Takes one "[key]" or ".name" from the front of `rest`, if it starts with one.
std::string_view take_step(std::string_view& rest) {
  const std::string_view window = rest.substr(0, kMaxPathBytes);
  size_t end = 0;
  if (window.starts_with('.')) {
    for (end = 1; end < window.size() && is_name_char(window[end]);) ++end;
  } else if (window.starts_with('[')) {
    char quote = 0;
    for (size_t at = 1; at < window.size() && end == 0; ++at) {
      const char c = window[at];
      if (c == '\\') {
        ++at;
      } else if (quote != 0) {
        if (c == quote) quote = 0;
      } else if (c == '\'' || c == '"') {
        quote = c;
      } else if (c == ']') {
        end = at + 1;
      }
    }
  }
  rest.remove_prefix(end);
  return {window.data(), end};
}

bool is_dict(const Json& spec) {
  return find_word("builtins.dict collections.OrderedDict collections.defaultdict ",
                   spec.at("type").text()) >= 0;
}

constexpr Json kNoNames;
constexpr const char* kNamedTuple = "collections.namedtuple";

}  // namespace

bool Pytree::is_namedtuple() const { return equals(type, kNamedTuple); }

PytreeReader::PytreeReader(const Json& namedtuples, Region& region)
    : region_(region), namedtuple_fields_(region.array<const Json*>(namedtuples.children().size())) {
  for (int64_t place = 0; place < std::ssize(namedtuples.children()); ++place) {
    namedtuple_places_.insert(namedtuples.children()[place].key(), place);
    namedtuple_fields_[place] = &namedtuples.children()[place].at("field_names");
  }
}

PytreeReader::~PytreeReader() = default;

// A spec is JSON in a string: [version, tree].
const Json& PytreeReader::parse_spec(const Json& spec) {
  const std::span<const Json> pair = parse_json(spec.string(), region_).items();
  if (pair.size() != 2 || pair[0].integer() != 1) spec.fail_expecting("a pytree of version 1");
  return pair[1];
}

// The keys or fields of a container's children, as far as its context tells them.
const Json& PytreeReader::child_names(const Json& spec, bool& are_attributes) {
  const Json& context = spec.at("context");
  are_attributes = equals(spec.at("type").text(), kNamedTuple);
  if (are_attributes) {
    const int64_t place = namedtuple_places_.find(context.text());
    return place == Index::kAbsent ? kNoNames : *namedtuple_fields_[place];
  }
  if (context.kind() == Json::Kind::kObject) return context.find("dict_context");  // a defaultdict
  if (!starts_with(context.text(), "[")) return kNoNames;
  try {
    const Json& names = parse_json(context.text(), region_);
    // A dataclass has [the fields that are set, those that are None].
    are_attributes = names.children().size() == 2 && names.children()[0].is_array() && !is_dict(spec);
    return are_attributes ? names.children()[0] : names;
  } catch (const Error&) {
    return kNoNames;  // a class may write its context in any way
  }
}

// Records a way to write the latest path.
void PytreeReader::add_spelling(std::string_view spelling) {
  spellings_.insert(spelling, std::ssize(paths_) - 1);
}

void PytreeReader::read_node(const Json& spec, std::string_view path, Pytree& node) {
  if (!spec.at("type").is_null()) return read_children(spec, path, nullptr, node);
  node.leaf = std::ssize(leaves_);
  add_spelling(text("L['flat_args'][{}]", node.leaf));  // a strict export's
  leaves_.push_back(path);
}

// `names`, if given, replaces those of the context.
void PytreeReader::read_children(const Json& spec, std::string_view path, const Json* names, Pytree& node) {
  const std::span<const Json> specs = spec.at("children_spec").items();
  const bool are_arguments = names != nullptr;
  bool are_attributes = false;
  if (!are_arguments) names = &child_names(spec, are_attributes);
  const bool named = names->is_array() && (are_arguments ? names->children().size() >= specs.size()
                                                         : names->children().size() == specs.size());

  node.type = spec.at("type").text();
  node.context = spec.find("context").text();
  const bool by_position = are_arguments || node.is_namedtuple();

  const std::span<Pytree> children = region_.array<Pytree>(specs.size());
  node.children = children;
  for (size_t place = 0; place < specs.size(); ++place) {
    const bool has_name = named && (is_dict(spec) || names->children()[place].kind() < Json::Kind::kArray);
    const Json& name = has_name ? names->children()[place] : kNoNames;
    const std::string indexed = text(are_arguments ? "{}['arg_{}']" : "{}[{}]", path, place);
    std::string subscripted = text("{}[", path);
    append_key(subscripted, name);
    subscripted += ']';
    const std::string dotted = text("{}.{}", path, name.text());
    if (subscripted.size() > kMaxPathBytes) {
      fail("the path of an input or output is over {} bytes, which is the limit", kMaxPathBytes);
    }
    const std::string_view child = region_.copy(!has_name ? indexed : are_attributes ? dotted : subscripted);
    paths_.push_back(child);
    add_spelling(child);
    if (node.is_namedtuple()) add_spelling(indexed);
    if (name.is_string()) {
      add_spelling(subscripted);
      add_spelling(dotted);
      children[place].keyed = !by_position;
    }
    children[place].key_kind = name.kind();
    children[place].key = region_.copy(name.text());
    if (name.kind() >= Json::Kind::kArray && !are_arguments) children[place].compound_key = &name;
    // The signature names the items of *rest "rest_0", "rest_1", but guards subscript "rest".
    const size_t bar = name.text().rfind('_');
    if (are_arguments && bar != std::string_view::npos) {
      add_spelling(text("L['{}'][{}]", name.text().substr(0, bar), name.text().substr(bar + 1)));
    }
    read_node(specs[place], child, children[place]);
  }
}

Pytree PytreeReader::read_arguments(const Json& spec, const Json& argument_names) {
  const std::span<const Json> specs = parse_spec(spec).at("children_spec").items();
  if (specs.size() != 2) spec.fail_expecting("a pair of arguments and keyword arguments");
  const std::span<Pytree> pair = region_.array<Pytree>(2);
  read_children(specs[0], "L", &argument_names, pair[0]);
  read_children(specs[1], "L", nullptr, pair[1]);
  Pytree root;
  root.children = pair;
  return root;
}

Pytree PytreeReader::read_results(const Json& spec) {
  Pytree root;
  read_node(parse_spec(spec), "", root);
  return root;
}

// A guard has an enum as <Class.NAME: value>. One that is an int or a str is saved as its value.
int64_t PytreeReader::find_step(std::string_view path, std::string_view step) const {
  if (!strip_prefix(step, "[<")) return spellings_.find(text("{}{}", path, step));
  strip_suffix(step, ">]");
  const int64_t by_name = spellings_.find(text("{}[{}]", path, take_until(step, ": ")));
  return by_name != Index::kAbsent ? by_name : spellings_.find(text("{}[{}]", path, step));
}

// Takes the steps that follow an "L" from `rest`, as far as they lead into the arguments.
std::string_view PytreeReader::resolve(std::string_view& rest) const {
  std::string_view path = "L";
  for (;;) {
    std::string_view after = rest;
    const std::string_view step = take_step(after);
    if (step.empty()) return path;
    int64_t found = find_step(path, step);
    if (found == Index::kAbsent && path.size() == 1) {
      // No argument has this name, so it is that of *args or of **kwargs.
      const std::string_view second = take_step(after);
      found = spellings_.find(text("L{}{}", step, second));
      if (found == Index::kAbsent && starts_with(second, "[")) found = spellings_.find(text("L{}", second));
    }
    if (found == Index::kAbsent) return path;
    path = paths_[found];
    rest = after;
  }
}

std::string_view PytreeReader::respell(std::string_view guard) {
  std::string out;
  while (!guard.empty()) {
    const bool at_input = starts_with(guard, "L[") && (out.empty() || !is_name_char(out.back()));
    const char c = guard[0];
    guard.remove_prefix(1);
    if (at_input) {
      out += resolve(guard);
    } else {
      out += c;
    }
  }
  return region_.copy(out);
}

}  // namespace taper
