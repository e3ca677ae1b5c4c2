#include "tailor/kit.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "core/fail.h"
#include "core/platform.h"
#include "formats/strings.h"
#include "tailor/executables.h"

namespace taper::tailor {
namespace {

namespace fs = std::filesystem;

Words split(std::string_view all, const char* separator) {
  Words words;
  while (!all.empty()) {
    const std::string_view word = take_until(all, separator);
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

// As in make, the variable may hold a command with arguments, such as "ccache g++".
Words program_from(const char* variable, const char* fallback) {
  const Words words = split(environment_variable(variable), " ");
  return words.empty() ? Words{fallback} : words;
}

void execute(std::initializer_list<Words> parts) {
  tailor::execute(parts, "this needs a C++20 compiler, cc and ar; CXX, CC and AR name others");
}

}  // namespace

void execute(std::initializer_list<Words> parts, std::string_view needs, bool is_quiet) {
  std::vector<char*> argv;
  for (const Words& part : parts) {
    for (const std::string& word : part) argv.push_back(const_cast<char*>(word.c_str()));
  }
  argv.push_back(nullptr);
  const ScratchFolder scratch(fs::temp_directory_path());
  const fs::path log = scratch.path / "log";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (is_quiet)
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, S_IRUSR);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot run {}: {}\n  {}", argv[0], std::strerror(error), needs);
  int status = 0;
  if (waitpid(child, &status, 0) == child && status == 0) return;
  if (is_quiet) fail("{} failed\n{}", argv[0], chars_of(MappedFile(log).bytes()));
  fail("{} failed, for the reason above", argv[0]);
}

Kit::Kit() {
  const fs::path own = fs::canonical("/proc/self/exe").parent_path();
  for (const fs::path& prefix : {own, own.parent_path()}) {
    folder_ = prefix / "lib" / "taper";
    if (fs::exists(folder_ / "libtaper_runner.a")) return;
  }
  fail("cannot find taper's static libraries in {}: install taper whole, with cmake --install",
       folder_.string());
}

Words Kit::flags(const char* file) const { return split(chars_of(MappedFile(folder_ / file).bytes()), "\n"); }

void Kit::compile(const fs::path& source, const fs::path& object, const Words& more) const {
  execute({program_from("CXX", "c++"),
           flags("compile_flags"),
           more,
           {"-I", folder_ / "include", "-I", folder_ / "src", "-c", fs::absolute(source), "-o", object}});
}

void Kit::link_shared(const fs::path& object, const fs::path& shared) const {
  execute({program_from("CXX", "c++"), {"-shared", object, "-o", shared}});
}

void Kit::link_runner(const Words& objects, const fs::path& runner) const {
  execute({program_from("CXX", "c++"),
           objects,
           {folder_ / "libtaper_runner.a", folder_ / "libtaper.a", folder_ / "libz.a", "-o", runner},
           flags("link_flags"),
           {"-Wl,--no-eh-frame-hdr", "-T", folder_ / "runner.ld"}});
  deflate_unwinding_tables(runner);
}

void Kit::link_c_runner(const Words& objects, const fs::path& runner, bool is_static) const {
  execute(
      {program_from("CC", "cc"),
       objects,
       {"-lm", "-o", runner},
       flags("link_flags"),

       // Nothing but the loader's own tables is left for it to protect, and it pads the file by up to a page.
       {is_static ? "-static" : "-Wl,-z,norelro"}});
  drop_section_headers(runner);
}

void Kit::archive(const Words& objects, const fs::path& library) {
  execute({program_from("AR", "ar"), {"rcsD", library}, objects});
}

void Kit::link_library(const Words& objects, const Words& public_symbols, const fs::path& library) const {
  const fs::path merged = fs::path(library).replace_filename("taper.o");
  Words roots;
  for (const std::string& symbol : public_symbols) roots.push_back("-Wl,-u," + symbol);
  execute({program_from("CXX", "c++"),
           {"-r", "-nostdlib", "-Wl,--gc-sections", "-Wl,--unique"},
           roots,
           objects,
           {folder_ / "libtaper.a", "-o", merged}});
  // This drops the names of what only the dropped code referred to.
  execute({program_from("STRIP", "strip"), {"--strip-unneeded", merged}});
  archive({merged}, library);
  fs::remove(merged);
}

}  // namespace taper::tailor
