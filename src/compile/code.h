// The code of a compiled model: which of the kit's it needs, and the library and the runner that hold it.
#pragma once

#include <optional>

#include "compile/assembly.h"
#include "compile/interface.h"
#include "tailor/code_graph.h"
#include "tailor/kit.h"
#include "tailor/report.h"

namespace taper::compile {

class Code {
 public:
  // `objects` are users' libraries, and then the compiled interface if there is one. It is an Error if a
  // user's kernel needs what a compiled model lacks.
  Code(const tailor::Kit& kit, const Assembly& assembly, const tailor::Words& objects);

  // Within src/, on any processor. Those of the runner leave out the library's.
  std::set<std::string> library_sources;
  std::set<std::string> runner_sources;

  // Equal for libraries whose code can be shared.
  std::string salt(std::string_view kit_identity) const;

  std::string library_object(const tailor::Words& functions, const std::string& salt) const;
  std::string runner_object() const;

  // Where the bytes of the library and of a runner of this size go.
  std::vector<tailor::ByteShare> shares(const tailor::Words& functions, int64_t plan_bytes,
                                        int64_t runner_bytes) const;

 private:
  size_t section_of(std::string_view symbol) const;
  std::vector<size_t> needed_by(const tailor::Words& symbols) const;
  std::set<std::string> sources_of(const std::vector<size_t>& roots) const;
  void require_plain(const CodeSymbol& symbol) const;

  const Assembly& assembly_;
  tailor::CodeGraph graph_;
  size_t kit_end_ = 0;  // of the kit's sections
  bool packs_ = false;
};

}  // namespace taper::compile
