#include "tools/shard_plan.h"

#include <yaml-cpp/yaml.h>

#include <cstdio>
#include <unordered_map>

#include "core/fail.h"
#include "core/nearest.h"
#include "core/platform.h"

namespace taper {
namespace {

constexpr int kPlanVersion = 1;
constexpr size_t kMaxPlanBytes = 16 << 20;
constexpr size_t kMaxWildPatterns = 1000;

[[noreturn]] void fail_in_plan(const YAML::Node& node, const std::string& message) {
  fail("line {}: {}", node.Mark().line + 1, message);
}

// A list, or one item standing for a list of itself.
std::vector<YAML::Node> plan_items(const YAML::Node& node) {
  return node.IsSequence() ? std::vector<YAML::Node>(node.begin(), node.end())
                           : std::vector<YAML::Node>(1, node);
}

shard::Placement read_placement(const YAML::Node& node) {
  std::string word = node.Scalar();
  std::erase(word, ' ');
  if (word == "Replicate" || word == "Replicate()") return {};
  int dim = -1;
  int blocks = 1;
  std::sscanf(word.c_str(), "Shard(%9d,%9d", &dim, &blocks);
  if (dim >= 0 && blocks > 0 && (word == text("Shard({})", dim) || word == text("Shard({},{})", dim, blocks)))
    return shard::Placement::shard(dim, blocks);
  fail_in_plan(node, text("'{}' is not Replicate, Shard(DIM) or \"Shard(DIM, BLOCKS)\"", node.Scalar()));
}

std::vector<int64_t> read_mesh(const YAML::Node& node, int64_t ranks) {
  std::vector<int64_t> mesh;
  int64_t total = 1;
  for (const YAML::Node& item : plan_items(node)) {
    const auto size = item.as<int64_t>(0);
    if (size < 1 || size > shard::kMaxRanks / total)
      fail_in_plan(item, text("a mesh has from 1 to {} ranks", shard::kMaxRanks));
    mesh.push_back(size);
    total *= size;
  }
  if (mesh.empty() || std::ssize(mesh) > shard::kMaxMeshAxes)
    fail_in_plan(node, "a mesh has one or two dimensions");
  if (ranks != 0 && total != ranks)
    fail_in_plan(node, text("the mesh has {} ranks, but there are {}", total, ranks));
  return mesh;
}

// The first pattern that matches a name decides.
class PinReader {
 public:
  PinReader(const Program& program, size_t axes)
      : inputs_(program.inputs), axes_(axes), pinned_(inputs_.size()) {
    for (size_t input = 0; input < inputs_.size(); ++input)
      by_name_[std::string(inputs_[input].name)].push_back(input);
  }

  void add(const YAML::Node& key, const YAML::Node& value, std::vector<shard::Placed>& pins) {
    std::vector<shard::Placement> placements;
    for (const YAML::Node& item : plan_items(value)) placements.push_back(read_placement(item));
    if (placements.size() != axes_)
      fail_in_plan(key,
                   text("'{}' needs {} placements, one for each dimension of the mesh", key.Scalar(), axes_));
    for (const size_t input : matches(key)) {
      if (!pinned_[input])
        pins.push_back({static_cast<int64_t>(input), std::string(inputs_[input].name), placements});
      pinned_[input] = true;
    }
  }

 private:
  std::vector<size_t> matches(const YAML::Node& key) {
    const std::string& pattern = key.Scalar();
    if (const auto exact = by_name_.find(pattern); exact != by_name_.end()) return exact->second;
    if (++wild_patterns_ > kMaxWildPatterns)
      fail_in_plan(key, text("a plan has at most {} patterns with wildcards", kMaxWildPatterns));
    std::vector<size_t> found;
    for (size_t input = 0; input < inputs_.size(); ++input) {
      if (matches_pattern(pattern, std::string(inputs_[input].name))) found.push_back(input);
    }
    if (!found.empty()) return found;
    Nearest nearest(pattern);
    for (const ExportedInput& input : inputs_) nearest.offer(input.name);
    fail_in_plan(key, text("'{}' matches no weight or input{}", pattern, nearest.suggestion()));
  }

  std::span<const ExportedInput> inputs_;
  size_t axes_;
  std::vector<bool> pinned_;
  std::unordered_map<std::string, std::vector<size_t>> by_name_;
  size_t wild_patterns_ = 0;
};

void require_own_keys(const YAML::Node& map) {
  std::unordered_map<std::string, int> seen;
  for (const auto& entry : map) {
    if (seen[entry.first.Scalar()]++ > 0)
      fail_in_plan(entry.first, text("'{}' is there twice", entry.first.Scalar()));
  }
}

ShardPlan parse_shard_plan(const YAML::Node& root, const Program& program, int64_t ranks) {
  if (!root.IsMap() || !root["version"]) fail("a plan begins with 'version: {}'", kPlanVersion);
  if (root["version"].as<int>(0) != kPlanVersion)
    fail_in_plan(root["version"], text("this taper reads plans of version {}", kPlanVersion));
  require_own_keys(root);
  for (const auto& entry : root) {
    const std::string& key = entry.first.Scalar();
    if (key != "version" && key != "mesh" && key != "placements")
      fail_in_plan(entry.first, text("'{}' is not version, mesh or placements", key));
  }
  if (!root["mesh"] && ranks == 0) fail("it has no mesh, so give --ranks");
  ShardPlan plan{root["mesh"] ? read_mesh(root["mesh"], ranks) : std::vector{ranks}, {}};
  const YAML::Node placements = root["placements"];
  if (!placements || placements.IsNull()) return plan;
  if (!placements.IsMap())
    fail_in_plan(placements, "placements are lines such as \"*.q_proj.weight\": Shard(0)");
  require_own_keys(placements);
  PinReader reader(program, plan.mesh.size());
  for (const auto& entry : placements) reader.add(entry.first, entry.second, plan.pins);
  return plan;
}

}  // namespace

ShardPlan read_shard_plan(const std::optional<std::string>& path, const Program& program, int64_t ranks) {
  if (!path && ranks == 0) fail("give --ranks, or a plan with a mesh");
  if (!path) return {{ranks}, {}};
  const MappedFile file(*path);
  try {
    if (file.bytes().size() > kMaxPlanBytes) fail("a plan has at most {} bytes", kMaxPlanBytes);
    return parse_shard_plan(YAML::Load(std::string(chars_of(file.bytes()))), program, ranks);
  } catch (const YAML::Exception& error) {
    // YAML takes a bare * for the start of an alias.
    const bool is_alias =
        error.msg.find("alias") != std::string::npos || error.msg.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR);
    fail("{}: line {}: {}{}", *path, error.mark.line + 1, error.msg,
         is_alias ? "\n  a pattern that begins with * needs quotes" : "");
  } catch (const Error& error) {
    fail("{}: {}", *path, error.what());
  }
}

std::string shard_plan_yaml(const ShardPlan& plan) {
  YAML::Emitter out;
  out << YAML::BeginMap << "version" << kPlanVersion << "mesh" << YAML::Flow << plan.mesh;
  out << "placements" << YAML::BeginMap;
  for (const shard::Placed& pin : plan.pins) {
    std::vector<std::string> words;
    for (const shard::Placement& placement : pin.placements) words.push_back(text("{}", placement));
    out << YAML::DoubleQuoted << pin.name;
    words.size() == 1 ? out << words[0] : out << YAML::Flow << words;
  }
  out << YAML::EndMap << YAML::EndMap;
  return text("{}\n", out.c_str());
}

}  // namespace taper
