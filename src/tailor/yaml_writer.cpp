#include <yaml-cpp/emitter.h>
#include <yaml-cpp/stlemitter.h>

#include "api/tailoring.h"
#include "core/version.h"
#include "formats/inflate.h"
#include "tailor/ops_list.h"
#include "tailor/yaml_names.h"

namespace taper::tailor {

std::string writer_feature() {
  std::string names;
  for (const char* name : linked_entry_names()) names += name;
  return text("taper::written_by_{}_{}", kVersion, zip_checksum(bytes_of(names)));
}

std::string to_yaml(const Selection& selection) {
  std::map<std::string, bool> trains;  // for each operator
  std::map<std::string, std::set<std::string>> kernels;
  std::set<std::string> features = {std::string(kClosedFeature), writer_feature()};
  if (selection.has_int8()) features.insert(kInt8Feature);
  for (const auto& [name, chain] : selection.roots) trains[name];
  for (const Entry* entry : selection.entries()) {
    trains[std::string(name_of(*entry))] |=
        entry->kind == Entry::Kind::kGradient || source_of(*entry) == Source::kGradients;
    if (is_shortcut(*entry) || is_second_gradient(*entry)) {
      features.insert(feature_of(*entry));
    } else if (is_for_running(*entry)) {
      kernels[kernel_tag_of(*entry)].insert(scalar_type_of(*entry));
    }
  }

  YAML::Emitter out;
  out << YAML::Comment("Written by taper build. Pass it to --ops-list to keep all this in another build.");
  out << YAML::BeginMap << "include_all_operators" << false << "include_all_non_op_selectives" << false;
  out << "operators" << YAML::BeginMap;
  for (const auto& [name, trained] : trains) {
    out << name << YAML::BeginMap << "is_root_operator" << selection.roots.contains(name);
    out << "is_used_for_training" << trained << "include_all_overloads" << false << YAML::EndMap;
    kernels[name];
  }
  out << YAML::EndMap << "kernel_metadata" << YAML::BeginMap;
  for (const auto& [tag, dtypes] : kernels) out << tag << YAML::Flow << dtypes;
  out << YAML::EndMap << "build_features" << features << YAML::EndMap << YAML::Newline;
  return out.c_str();
}

}  // namespace taper::tailor
