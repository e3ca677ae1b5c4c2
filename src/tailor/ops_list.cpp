#include "tailor/ops_list.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "core/fail.h"
#include "core/nearest.h"
#include "core/platform.h"
#include "fake/resolve.h"
#include "formats/strings.h"
#include "tailor/closure.h"
#include "tailor/yaml_names.h"

namespace taper::tailor {
namespace {

constexpr size_t kMaxListBytes = 16 << 20;

// The words outside comments. Plain names may stand one to a line, between commas, or as a YAML sequence.
std::vector<std::string> words_of(std::string_view contents) {
  constexpr const char* kSeparators = " \t\r,;[]\"'";
  std::vector<std::string> words;
  while (!contents.empty()) {
    std::string_view line = take_until(contents, "\n");
    for (line = take_until(line, "#"); !line.empty();) {
      const std::string_view word = line.substr(0, line.find_first_of(kSeparators));
      if (word.find_first_not_of('-') != std::string_view::npos) words.emplace_back(word);
      line.remove_prefix(std::min(word.size() + 1, line.size()));
    }
  }
  return words;
}

// PyTorch names an out= overload with "out", or else after the first tensor that it writes.
bool is_out_form(std::string_view name) {
  take_until(name, ".");
  return contains(text("_{}_", name), "_out_") || name.starts_with("Out") ||
         find_word(
             "grad_input output values values_stable dim_values dim_max dim_min result inverse sign "
             "eigvals eigenvalues a L Q U X ",
             name) >= 0;
}

// ExecuTorch's forms of some operators take the order of the dimensions in place of a memory format.
std::string_view aten_twin(std::string_view base) {
  if (base == "dim_order_ops::_to_dim_order_copy") return "aten::_to_copy";
  if (base == "dim_order_ops::_clone_dim_order") return "aten::clone";
  return base == "dim_order_ops::_empty_dim_order" ? "aten::empty" : base;
}

// As resolve() does for a node, but with no arguments to choose among the overloads.
std::vector<const Operator*> definitions_of(std::string_view name, bool all_overloads) {
  const Catalog& catalog = full_catalog();
  std::string_view overload = name;
  const std::string_view base = aten_twin(take_until(overload, "."));
  const RuleForm form(base);
  const bool is_defined = catalog.next_overload(base) != nullptr;
  const std::string_view functional = is_defined ? base : form.functional;
  const bool in_place = !is_defined && form.in_place;
  const Operator* const exact =
      catalog.find_operator(text(overload.empty() ? "{}" : "{}.{}", functional, overload));
  if (exact != nullptr && !in_place && !(all_overloads && overload.empty())) return {exact};
  std::vector<const Operator*> all;
  const bool is_by_rule =
      overload.empty() || is_out_form(name) ||
      find_word("Scalar Tensor_Scalar Scalar_Tensor Scalar_mode ScalarSelf ScalarOther ", overload) >= 0 ||
      overload.ends_with("_Scalar") || (in_place && overload == "Tensor");
  if (exact == nullptr && !is_by_rule) return all;
  for (const Operator* op = nullptr; (op = catalog.next_overload(functional, op)) != nullptr;)
    all.push_back(op);
  return all;
}

std::string nearest_operator(std::string_view name) {
  Nearest nearest(name);
  for (const Entry* entry : full_registry()) {
    if (entry->kind == Entry::Kind::kOperator) nearest.offer(name_of(*entry));
  }
  return nearest.best();
}

void require_keys(const YAML::Node& map, std::string_view what, const char* keys) {
  if (!map.IsMap() && !map.IsNull()) fail("{} must be a mapping", what);
  for (const auto& item : map) {
    const auto key = item.first.as<std::string>();
    if (keys == nullptr || find_word(keys, key) >= 0) continue;
    Nearest nearest(key);
    for (std::string_view rest = keys; !rest.empty();) nearest.offer(take_until(rest, " "));
    fail("{} has the unknown key '{}'; the nearest is {}", what, key, nearest.best());
  }
}

YAML::Node mapping_at(const YAML::Node& map, const char* key) {
  const YAML::Node found = map[key] ? map[key] : YAML::Node();
  require_keys(found, key, nullptr);
  return found;
}

bool flag_at(const YAML::Node& map, const char* key, bool fallback) {
  bool flag = fallback;
  if (map[key] && !YAML::convert<bool>::decode(map[key], flag)) fail("{} must be true or false", key);
  return flag;
}

std::set<std::string> strings_in(const YAML::Node& list, std::string_view what) {
  if (!list || list.IsNull()) return {};
  if (!list.IsSequence()) fail("{} must be a list", what);
  std::set<std::string> strings;
  for (const auto& item : list) strings.insert(item.as<std::string>());
  return strings;
}

}  // namespace

class OpsLists::Reader {
 public:
  Reader(OpsLists& lists, std::string label) : lists_(lists), cause_{std::move(label)} {}

  void read(std::string_view contents) {
    strip_prefix(contents, "\xEF\xBB\xBF");
    if (contents.find('\0') != std::string_view::npos) fail("it is not UTF-8 text");
    const std::vector<std::string> words = words_of(contents);
    if (words.empty()) fail("it names no operator");
    if (std::ranges::any_of(words,
                            [](const std::string& word) { return word.back() == ':' || word[0] == '{'; })) {
      return read_yaml(YAML::Load(std::string(contents)));
    }
    lists_.all_dtypes_ = true;
    for (const std::string& name : words) add_open(name, {});
  }

 private:
  struct Flags {
    bool is_root = true;
    bool trains = false;
    bool all_overloads = true;
  };

  void add_open(std::string_view name, Flags flags) {
    lists_.int8_ |= name == kInt8Feature;
    if (name == kInt8Feature) return;
    if (const Pass* pass = full_catalog().find_pass(name)) return lists_.open_.add(*pass, cause_);
    if (strip_suffix(name, ".default")) flags.all_overloads = false;
    // Autograd refuses out=, but ExecuTorch's lists mark every operator as used for training.
    if (is_out_form(name) && full_catalog().find_operator(name) == nullptr) flags.trains = false;
    std::vector<const Operator*> definitions = definitions_of(name, flags.all_overloads);
    // It ran then, so it is a form that comes by rule, or else a part of taper that has since gone.
    if (definitions.empty() && is_tapers_) definitions = definitions_of(without_overload(name), true);
    if (definitions.empty() && is_tapers_ && name.starts_with("taper::")) return;
    if (definitions.empty()) {
      const std::string complaint =
          text("there is no operator {}; the nearest is {}", name, nearest_operator(name));
      if (flags.is_root) fail("{}", complaint);
      // PyTorch's lists also name what its own kernels call, which no model does.
      lists_.say_(text("note: {}: skipping one that is no root: {}", cause_[0], complaint));
    }
    for (const Operator* op : definitions) {
      if (flags.trains || source_of(*op) != Source::kGradients)
        (flags.trains ? lists_.trained_ : lists_.open_).add(*op, cause_);
    }
    if (flags.is_root) lists_.open_.roots.emplace(name, extended(cause_, std::string(name)));
  }

  void add_closed(const std::string& name, Flags flags) {
    if (flags.is_root) lists_.closed_.roots.emplace(name, extended(cause_, name));
    // A form that comes by rule, such as aten::relu_, has no entry: its definition is listed beside it.
    for (const Entry* entry : full_registry()) {
      if (entry->kind == Entry::Kind::kUnselected || name_of(*entry) != name) continue;
      if (source_of(*entry) == Source::kGradients && !flags.trains) continue;
      bool is_listed = entry->op == nullptr || (entry->kind == Entry::Kind::kGradient && flags.trains);
      if (is_second_gradient(*entry)) is_listed = features_.contains(feature_of(*entry));
      if (is_for_running(*entry)) {
        is_listed = is_shortcut(*entry) ? features_.contains(feature_of(*entry))
                                        : kernels_[kernel_tag_of(*entry)].contains(scalar_type_of(*entry));
      }
      if (is_listed) lists_.closed_.add(*entry, cause_);
    }
  }

  // PyTorch's tags name pieces of its own kernels, so only their dtypes carry over.
  void read_kernels(const YAML::Node& metadata) {
    for (const auto& item : metadata) {
      const auto tag = item.first.as<std::string>();
      kernels_[tag] = strings_in(item.second, tag);
      for (const std::string& name : kernels_[tag]) {
        if (const std::optional<DType> dtype = dtype_spelt(name, Spelling::kScalarType)) {
          lists_.dtypes_.insert(real_type(*dtype));
          continue;
        }
        Nearest nearest(name);
        for (const DTypeTraits& row : kDTypes) nearest.offer(spell(row.dtype, Spelling::kScalarType));
        // PyTorch's other types, the quantised ones among them, have no kernels here.
        const bool is_foreign = name == "Any" || name == "ComplexHalf" || name.starts_with("Q") ||
                                name.starts_with("UInt") || name.starts_with("Bits") ||
                                name.find('_') != std::string::npos;
        if (!is_foreign) fail("there is no dtype {}; the nearest is {}", name, nearest.best());
      }
    }
  }

  void read_yaml(const YAML::Node& list) {
    require_keys(list, "the list",
                 "include_all_operators include_all_non_op_selectives operators kernel_metadata "
                 "et_kernel_metadata custom_classes build_features debug_info ");
    features_ = strings_in(list["build_features"], "build_features");
    read_kernels(mapping_at(list, "kernel_metadata"));
    const bool everything = flag_at(list, "include_all_operators", false);
    const bool all_kernels =
        flag_at(list, "include_all_non_op_selectives", false) || everything || kernels_.empty();
    lists_.int8_ |= features_.contains(kInt8Feature);
    is_tapers_ = features_.contains(std::string(kClosedFeature));
    const bool is_closed = is_tapers_ && features_.contains(writer_feature()) && !all_kernels;
    lists_.all_dtypes_ |= all_kernels;
    for (const auto& item : mapping_at(list, "operators")) {
      const auto name = item.first.as<std::string>();
      const YAML::Node& given = item.second;
      require_keys(given, name,
                   "name is_root_operator is_used_for_training include_all_overloads debug_info ");
      const Flags flags = {flag_at(given, "is_root_operator", true),
                           flag_at(given, "is_used_for_training", !everything),
                           flag_at(given, "include_all_overloads", true)};
      if (is_closed && kernels_.contains(name) && !flags.all_overloads) {
        add_closed(name, flags);
      } else {
        add_open(name, flags);
      }
    }
    for (const Entry* entry : everything ? inference_registry() : Registry()) {
      if (entry->kind != Entry::Kind::kOperator) continue;
      const std::string_view name = name_of(*entry);
      if (!name.starts_with("taper::") || contains(name, "complex")) lists_.open_.add(*entry, cause_);
    }
  }

  OpsLists& lists_;
  Chain cause_;
  bool is_tapers_ = false;  // written by `taper build`
  std::set<std::string> features_;
  std::map<std::string, std::set<std::string>> kernels_;
};

void OpsLists::read(const std::string& source) {
  if (contains(source, "::") && !path_exists(source)) return Reader(*this, "--ops-list").read(source);
  const MappedFile file(source);
  try {
    if (file.bytes().size() > kMaxListBytes) fail("it is over {} bytes, which is the limit", kMaxListBytes);
    Reader(*this, source).read(chars_of(file.bytes()));
  } catch (const std::runtime_error& error) {
    fail("{}: {}", source, error.what());
  }
}

Selection OpsLists::select(const CodeGraph& code, bool train, bool int8) const {
  std::set<DType> dtypes = dtypes_;
  for (const DTypeTraits& row : kDTypes) {
    if (all_dtypes_) dtypes.insert(real_type(row.dtype));
  }
  Selection selection = open_;
  Selection trained = trained_;
  for (Selection* open : {&selection, &trained}) {
    if ((int8 || int8_) && !open->chains.empty()) open->add_int8({"--int8"});
  }
  if (!selection.chains.empty()) add_all_reachable(selection, code, dtypes, train);
  if (!trained.chains.empty()) add_all_reachable(trained, code, dtypes, true);
  selection.merge(trained);
  selection.merge(closed_);
  return selection;
}

}  // namespace taper::tailor
