#include "compile/compile.h"

#include <algorithm>
#include <cstring>

#include "api/programs.h"
#include "compile/c_text.h"
#include "compile/code.h"
#include "compile/project.h"
#include "compile/target.h"
#include "compile/training.h"
#include "compile/web_module.h"
#include "compile/weights_writer.h"
#include "core/fail.h"
#include "device/weights.h"
#include "formats/strings.h"
#include "lower/size_search.h"
#include "runtime/host_cpu.h"
#include "tailor/library_sources.h"

namespace taper::compile {
namespace {

namespace fs = std::filesystem;
using tailor::Words;

std::string library_name(const Request& request) {
  std::string name =
      request.name.empty() ? Identifiers().take(fs::path(request.models[0]).stem().string()) : request.name;
  if (!is_identifier(name)) fail("--name {} cannot begin a name in C: use letters, digits and _", name);
  // It names a target of CMake too.
  if (find_word("taper run all clean help install ", name) >= 0)
    fail("the name '{}' is taken: give another with --name", name);
  return name;
}

// A microcontroller's weights stay in flash, so they are packed for it.
std::string level_name(const Request& request, const Target* target) {
  if (target == nullptr) return request.cpu;
  if (!request.cpu.empty() && request.cpu != "baseline")
    fail("--target {} has no instruction set but baseline", target->name);
  if (target->is_web && request.embed)
    fail("--target {} fetches its weights, and cannot --embed them", target->name);
  if (target->is_web && request.training) fail("--target {} cannot --train", target->name);
  return target->is_web ? request.cpu : "baseline";
}

// Packing follows this process's choice of level, so that is made to be the request's.
const kernels::SimdLevel* choose_level(const std::string& name) {
  for (const kernels::SimdLevel* level : kernels::kKnownLevels) {
    if (name != level->name) continue;
    limit_cpu_features(up_to(*level));
    return level;
  }
  return nullptr;
}

std::vector<Model> load_archive(const Request& request, const std::string& path) {
  auto file = std::make_unique<MappedFile>(path);
  const Bytes bytes = file->bytes();
  const Words names = request.programs.empty() ? Pt2(bytes, path, "").programs() : request.programs;
  const LoadOptions options = {.program = names.at(0), .int8 = request.int8, .exact = request.exact};
  const auto first = std::make_shared<Model::Impl>(std::move(file), bytes, path, options,
                                                   tailor::inference_registry(), nullptr, true);
  first->prepare();
  std::vector<Model> programs;
  for (const std::string& name : names) programs.push_back(Model(first).program(name));
  return programs;
}

void add_archive(const Request& request, const std::string& path, std::deque<CompiledProgram>& programs) {
  const std::vector<Model> loaded = load_archive(request, path);
  if (request.training) {
    if (loaded.size() > 1 || request.models.size() > 1)
      fail("--train takes one model, and one --program of it");
    const std::string& other = request.training->eval_model;
    return add_training_programs(
        request, loaded[0], other.empty() ? std::nullopt : std::optional(load_archive(request, other)[0]),
        programs);
  }
  const std::vector<std::vector<int64_t>> read_state = read_state_of(loaded);
  const std::string stem = fs::path(path).stem();
  for (size_t at = 0; at < loaded.size(); ++at) {
    const std::string_view own = loaded[at].impl()->archive.program_name();
    std::string name =
        request.models.size() == 1 ? std::string(own) : text(loaded.size() == 1 ? "{}" : "{}_{}", stem, own);
    if (std::ranges::count(programs, name, &CompiledProgram::name) > 0)
      append(name, "_{}", programs.size() + 1);
    programs.emplace_back(name, loaded[at], written_by_others(read_state[at]).get(), request.shapes);
  }
}

// Weights may hold layouts that only this build of the kernels reads.
std::string kit_identity(const tailor::Kit& kit) {
  std::string hashes;
  for (const char* library : {"libtaper.a", "libtaper_device.a"})
    append(hashes, "{} ", std::hash<std::string_view>()(chars_of(MappedFile(kit / library).bytes())));
  return hashes;
}

// New weights must not replace ones that a library takes by ones that it refuses.
void require_same_graph(const fs::path& weights, int64_t fingerprint) {
  if (!fs::is_regular_file(weights)) return;
  const MappedFile file(weights);
  device::WeightsHeader header;
  if (file.bytes().size() >= sizeof(header)) std::memcpy(&header, file.bytes().data(), sizeof(header));
  if (header.magic != device::WeightsHeader::kMagic || header.fingerprint == 0 ||
      header.fingerprint == fingerprint)
    return;
  fail(
      "the library that {} is for would not take the new weights\n  the graph, the options or taper itself "
      "have changed: "
      "compile without --weights-only",
      weights.string());
}

void say_arenas(const std::deque<CompiledProgram>& programs, const CompiledImage& image, tailor::Say say) {
  for (size_t at = 0; at < programs.size(); ++at) {
    const CompiledProgram& program = programs[at];
    const ArenaSizes& arena = image.arenas[at];
    const std::string prefix = programs.size() > 1 ? program.name + ": " : "";
    say(text("{}arena{}: {} bytes of tensors, against a lower bound of {}; {} with outputs and scratch",
             prefix, program.sizes.empty() ? "" : " at the exported sizes", arena.tensors, arena.lower_bound,
             arena.all));
    for (const std::string& warning : program.warnings) say("warning: " + warning);
    if (!program.has_all_paths) {
      say(
          text("{}note: its sizes lead to over {} plans, and those without one will be refused; --shape "
               "fixes sizes",
               prefix, SizeSearch::kMaxPaths));
    }
  }
}

}  // namespace

std::deque<CompiledProgram> lower_programs(const Request& request) {
  std::deque<CompiledProgram> programs;
  for (const std::string& path : request.models) {
    try {
      add_archive(request, path, programs);
    } catch (const Error& error) {
      if (std::string_view(error.what()).starts_with(path)) throw;
      fail("{}: {}", path, error.what());
    }
  }
  for (const auto& shape : request.shapes) {
    const auto takes_it = [&](const CompiledProgram& program) {
      return std::ranges::count(program.model.inputs(), shape.first, &Port::name) > 0;
    };
    if (std::ranges::none_of(programs, takes_it))
      fail("there is no input '{}': the model takes {}", shape.first,
           programs[0].impl().signature.describe());
  }
  return programs;
}

std::vector<tailor::ByteShare> compile(const Request& request, tailor::Say say) {
  const std::string name = library_name(request);
  const tailor::Kit kit;
  const tailor::ScratchFolder scratch(fs::temp_directory_path());
  Words objects = tailor::compile_libraries(request.libraries, kit, scratch.path, true);
  const Target* const target = find_target(request.target);
  const std::string cpu = level_name(request, target);
  const kernels::SimdLevel* const level = choose_level(cpu);
  const std::deque<CompiledProgram> programs = lower_programs(request);
  const Assembly assembly(programs, level, target);
  const std::string kit_id = kit_identity(kit);
  std::string identity = kit_id;
  for (const CompiledProgram& program : programs) identity += program.impl().signature.describe();
  const CompiledImage image(assembly, programs, identity);

  if (request.weights_only) require_same_graph(fs::path(request.folder) / "weights", image.fingerprint);
  std::vector<tailor::ByteShare> shares;
  std::string product;
  tailor::write_folder(request.folder, [&](const fs::path& folder) {
    const int64_t weight_bytes = write_weights(assembly, image.fingerprint, folder / "weights");
    if (request.weights_only) return;
    const Interface interface(name, programs, assembly, image,
                              chars_of(MappedFile(kit / "src/device/c_types.h").bytes()),
                              request.embed ? weight_bytes : 0);
    const fs::path source = folder / (name + ".cpp");
    const fs::path weights_source = folder / (name + "_weights.cpp");
    tailor::write_text(folder / (name + ".h"), interface.header);
    tailor::write_text(source, interface.source);
    if (request.embed) tailor::write_text(weights_source, interface.weights_source);
    if (!request.source_only && target == nullptr)
      kit.compile(source, objects.emplace_back(scratch.path / "interface.o"), {"-Os", "-fno-exceptions"});
    const Code code(kit, assembly, objects);
    const std::string salt = code.salt(kit_id);
    write_project({name, salt, cpu, code.library_sources, code.runner_sources, interface.functions,
                   request.libraries, scratch.path, request.embed, target},
                  kit, folder);
    if (target != nullptr && target->is_web) write_web_module(name, programs, request.shapes, kit, folder);
    if (request.source_only) return;
    product = target != nullptr ? build_for(*target, name, kit, folder) : "run";
    if (target != nullptr) return;

    Words linked = {scratch.path / (name + ".o")};
    if (request.embed) {
      fs::create_symlink(folder / "weights", scratch.path / "weights");  // a path that needs no quoting
      kit.compile(weights_source, linked.emplace_back(scratch.path / "embedded-weights.o"),
                  {"-DTAPER_WEIGHTS=\"" + (scratch.path / "weights").string() + '"'});
    }
    tailor::write_text(linked[0], code.library_object(interface.functions, salt));
    tailor::Kit::archive(linked, folder / text("lib{}.a", name));
    tailor::write_text(linked[0], code.runner_object());
    kit.link_c_runner(linked, folder / "run", request.is_static);
    const auto runner_bytes =
        static_cast<int64_t>(fs::file_size(folder / "run")) - (request.embed ? weight_bytes : 0);
    if (request.report) shares = code.shares(interface.functions, std::ssize(image.packed), runner_bytes);
  });

  say_arenas(programs, image, say);
  if (level != nullptr && level != &host_cpu().level())
    say(text("note: this CPU lacks {}, so the weights are packed when the model opens", level->name));
  for (const std::string& file : {std::string("weights"), product}) {
    if (file.empty()) break;
    const fs::path path = fs::path(request.folder) / file;
    say(text("{}: {} bytes", path.string(), fs::file_size(path)));
  }
  return shares;
}

}  // namespace taper::compile
