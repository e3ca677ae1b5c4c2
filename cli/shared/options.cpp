#include "shared/options.h"

#include "api/library_files.h"
#include "core/fail.h"
#include "core/threads.h"
#include "formats/strings.h"
#include "shared/calls.h"
#include "shared/numbers.h"

namespace taper::cli {

void ModelOptions::define(Command command) {
  command.option("model", "FILE", path, "A .pt2 file written by torch.export.save").required();
  command.option("--program", "NAME", program, "Which of the archive's programs to use");
  command.option("--max-memory", "SIZE", max_memory, kMaxMemoryHelp);
  command.flag("--exact", exact, kExactHelp);
  add_library_option(command, libraries);
}

LoadOptions ModelOptions::loading() const {
  return {program, load_libraries(libraries), int8, max_memory ? parse_memory_limit(*max_memory) : 0, exact};
}

Model ModelOptions::load() const { return Model::load(path, loading()); }

void CallOptions::define(Command command) {
  command.option("-i,--input", "INPUT", inputs,
                 "FILE.safetensors, NAME=FILE.npy, NAME=NUMBER, or FILE.npy for the only input.\n"
                 "An image or a sound may stand for a .npy. May be repeated.\n"
                 "Without it, the archive's sample inputs are used");
  add_threads_option(command, threads);
  command.option("--seed", "N", seed, "Seeds the random operators").showing_default();
  media.define(command);
}

std::pair<std::string, std::vector<std::optional<int64_t>>> parse_shape_option(const std::string& argument) {
  std::string_view rest = argument;
  const std::string name(take_until(rest, "="));
  if (name == argument) fail("--shape takes NAME=SIZES, such as x=8,3,224,224, not {}", argument);
  if (strip_prefix(rest, "[")) strip_suffix(rest, "]");
  std::vector<std::optional<int64_t>> sizes;
  while (!rest.empty()) {
    std::string_view item = take_until(rest, ",");
    strip_prefix(item, " ");
    int64_t size = 0;
    if (item != "_" && (!parse_integer(item, size) || size < 0))
      fail("--shape {}: '{}' is neither a size nor _", argument, item);
    sizes.push_back(item == "_" ? std::nullopt : std::optional(size));
  }
  return {name, sizes};
}

Option add_library_option(Command command, std::vector<std::string>& paths) {
  return command.option("--library", "FILE", paths,
                        "A shared library of your own operators. May be repeated");
}

void add_shard_option(Command command, std::optional<std::string>& path) {
  command.option("--shard", "FILE", path, "A plan in YAML. A cost model chooses what it leaves open");
}

Option add_threads_option(Command command, int& threads) {
  return command.option("--threads", "N", threads, "By default, the CPUs that this process may use")
      .within(1, kMaxThreads);
}

Option add_int8_flag(Command command, bool& int8) {
  return command.flag("--int8", int8, "Quantise linear and recurrent layers to 8 bits");
}

Option add_json_flag(Command command, bool& json) {
  return command.flag("--json", json, "Print one line of JSON");
}

Session open_session(const Model& model, const SessionOptions& options) { return Session(model, options); }

}  // namespace taper::cli
