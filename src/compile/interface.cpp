#include "compile/interface.h"

#include <algorithm>
#include <bit>

#include "compile/c_text.h"
#include "core/dtype.h"
#include "core/text.h"

namespace taper::compile {
namespace {

constexpr const char* kHeaderStart = R"(/* The model @, as taper compile wrote it. Link with lib@.a and libm.

   Open it once, and then run it, from one thread at a time. It calls no allocator: both steps are lent their
   memory, which may have any alignment. Tensors are contiguous, with the last dimension innermost. */
#ifndef $_H_
#define $_H_

{}
#ifdef __cplusplus
extern "C" {
#endif

typedef struct @_model @_model;

#define $_MODEL_BYTES {}u
{}
/* `memory` has $_MODEL_BYTES. It and the weights, which are aligned to 64 bytes, must last as long as the
   model is used; there is nothing to close. `options` may be NULL. */
taper_compiled_status @_open(@_model** model, void* memory, size_t bytes,
    const void* weights, size_t weight_bytes, const taper_compiled_options* options);

/* Why the last call failed, even if that was @_open. */
const char* @_message(const @_model* model);

/* Puts back the state, which is all that the model writes or trains, and the random numbers. */
void @_reset(@_model* model);

/* The state as one block, which may be copied out and back. */
void* @_state(@_model* model, size_t* bytes);
)";

constexpr const char* kProgramHeader = R"(
typedef struct #_inputs {
{}} #_inputs;

/* They lie in the arena, until it is next used. */
typedef struct #_outputs {
{}} #_outputs;
{}
/* What a run takes at these sizes. {} */
taper_compiled_status #_arena_bytes(@_model* model, const #_inputs* inputs, size_t* bytes);

taper_compiled_status #_run(@_model* model, const #_inputs* inputs, #_outputs* outputs,
    void* arena, size_t bytes);
)";

constexpr const char* kSourceStart = R"(// The plans of @, as taper compile wrote them.
)"
                                     "#include \"@.h\"\n\n#include \"device/api.h\"\n"
                                     R"({}
{}
namespace device = taper::device;

static const uint8_t kImage[] = {{}};
static const void* const kSymbols[] = {{}nullptr};
static const device::Description kDescription = {kImage, {}, $_MODEL_BYTES, &device::k{}SizeRules, kSymbols,
    {{}}};

static device::Model* own(@_model* model) { return reinterpret_cast<device::Model*>(model); }

taper_compiled_status @_open(@_model** model, void* memory, size_t bytes,
    const void* weights, size_t weight_bytes, const taper_compiled_options* options) {
  device::Model* opened = nullptr;
  const taper_compiled_status status = open(kDescription, &opened, memory, bytes, weights, weight_bytes, options);
  *model = reinterpret_cast<@_model*>(opened);
  return status;
}

const char* @_message(const @_model* model) { return message(own(const_cast<@_model*>(model))); }
void @_reset(@_model* model) { reset(own(model)); }
void* @_state(@_model* model, size_t* bytes) { return state(own(model), bytes); }
)";

constexpr const char* kProgramSource = R"(
taper_compiled_status #_arena_bytes(@_model* model, [[maybe_unused]] const #_inputs* inputs, size_t* bytes) {
  const int64_t sizes[] = {{}0};
  return arena_bytes(own(model), {}, sizes, bytes);
}

taper_compiled_status #_run(@_model* model, [[maybe_unused]] const #_inputs* inputs,
    [[maybe_unused]] #_outputs* outputs, void* arena, size_t bytes) {
  const int64_t sizes[] = {{}0};
  const void* const data[] = {{}nullptr};
  device::Output results[] = {{}{ }};
  const taper_compiled_status status = run(own(model), {}, sizes, data, results, arena, bytes);
{}  return status;
}
)";

constexpr const char* kRunnerSource = R"(
static const device::PortInfo kPorts{}[] = {{}{ }};
static const device::SizeInfo kSizes{}[] = {{}{ }};
static const device::FixedInfo kFixed{}[] = {{}{ }};
)";

constexpr const char* kWeightsSource = R"(// Links in the file `weights`.
#define TEXT(word) TEXT_AS_IS(word)
#define TEXT_AS_IS(word) #word
#define SYMBOL TEXT(__USER_LABEL_PREFIX__) "{}_weights"
#ifdef __APPLE__
#define SECTION "__TEXT,__const"
#elif defined(__ELF__)
#define SECTION ".rodata." SYMBOL ",\"a\""
#else
#define SECTION ".rodata"
#endif

asm(".pushsection " SECTION "\n.balign 64\n.globl " SYMBOL "\n" SYMBOL ":\n.incbin \"" TAPER_WEIGHTS "\"\n.popsection");
)";

const char* c_type(DType dtype) {
  const DTypeTraits& traits = traits_of(dtype);
  const size_t width = std::countr_zero(traits.bytes);
  if (dtype == DType::kBool) return "bool";
  if (traits.digits == 24 || traits.digits == 53) return traits.digits == 24 ? "float" : "double";
  if (traits.kind == DTypeTraits::Kind::kSigned)
    return std::array{"int8_t", "int16_t", "int32_t", "int64_t"}[width];
  return std::array{"uint8_t", "uint16_t", "uint32_t"}[width];
}

// In a pattern, @ stands for the library's name, $ for that in capitals, and # for a program's prefix.
struct Names {
  std::string operator()(std::string_view pattern) const {
    std::string filled;
    for (size_t at = 0; at < pattern.size(); ++at) {
      const char c = pattern[at];
      const bool is_prefix = c == '#' && pattern[at + 1] == '_';
      filled += c == '@' ? library : c == '$' ? upper_case(library) : is_prefix ? program : std::string(1, c);
    }
    return filled;
  }

  std::string library;
  std::string program;
};

class ProgramWriter {
 public:
  ProgramWriter(const CompiledProgram& program, size_t index) : program_(program), index_(index) {
    const std::vector<Port>& ports = program.model.inputs();
    Identifiers names;
    std::vector<std::string> fields;
    for (size_t port = 0; port < ports.size(); ++port)
      add_input(port, fields.emplace_back(names.take(ports[port].name)));
    for (const Signature::Extent& size : program.sizes)
      add_size(size,
               size.dim < 0 ? fields[size.port] : names.take(text("{}_{}", ports[size.port].name, size.dim)));
    for (const AddedInput& added : program.added_inputs) add_input(added, names.take(added.port.name));
    for (const Port& port : program.model.outputs()) add_output(port);
    add_fixed_inputs();
  }

  std::string header(const Names& names, const ArenaSizes& arena) const {
    const char* const nothing = "  char unused;\n";
    const bool is_open =
        std::ranges::any_of(program_.plans, [](const auto& plan) { return plan->plan->stages.size() > 2; });
    return text(names(kProgramHeader).c_str(), inputs_.empty() ? nothing : inputs_,
                outputs_.empty() ? nothing : outputs_,
                arena.is_constant ? text("\n#define {}_ARENA_BYTES {}u /* for one thread */\n",
                                         upper_case(names.program), arena.all)
                                  : "",
                is_open ? "Some sizes depend on the data, and come on top: see more_memory."
                        : "It does not read the tensors.");
  }

  std::string source(const Names& names) const {
    const std::string functions =
        text(names(kProgramSource).c_str(), sizes_, index_, sizes_, data_, results_, index_, copies_);
    return program_.is_step ? functions
                            : functions + text(kRunnerSource, index_, port_infos_, index_, size_infos_,
                                               index_, fixed_infos_);
  }

  std::string info() const {
    return text("    {{}, kPorts{}, kSizes{}, kFixed{}, {}, {}, {}, {}},\n", string_literal(program_.name),
                index_, index_, index_, program_.model.inputs().size(), program_.model.outputs().size(),
                program_.sizes.size(), fixed_count_);
  }

 private:
  // With the values of the sizes that --shape has fixed.
  std::string type_of(const Port& port) const {
    std::string sizes;
    for (const Dimension& size : port.shape) append(sizes, sizes.empty() ? "{}" : ", {}", size.text);
    const auto continues = [&](size_t at) {
      return at < sizes.size() && (std::isalnum(static_cast<uint8_t>(sizes[at])) != 0 || sizes[at] == '_');
    };
    for (const Signature::Symbol& symbol : program_.symbols) {
      for (size_t at = 0;
           symbol.range.min == symbol.range.max && (at = sizes.find(symbol.name, at)) != std::string::npos;
           ++at) {
        if (!continues(at - 1) && !continues(at + symbol.name.size()))
          sizes.replace(at, symbol.name.size(), text("{}", symbol.range.min));
      }
    }
    return text("{}[{}]", port.dtype, sizes);
  }

  void add_port_info(const Port& port) {
    append(port_infos_, "{{}, {}, {}}, ", port.is_none ? "nullptr" : string_literal(port.name),
           static_cast<int>(port.dtype), port.shape.size());
  }

  void add_input(size_t at, const std::string& field) {
    const Port& port = program_.model.inputs()[at];
    add_port_info(port);
    append(data_, program_.is_number(at) ? "&inputs->{}, " : "inputs->{}, ", field);
    if (program_.is_number(at)) return;
    const bool is_written = program_.impl().writes_input(at);
    append(inputs_, "  {}{}* {}; /* {}{}{} */\n", is_written ? "" : "const ", c_type(port.dtype), field,
           comment_text(port.path == port.name || port.path.empty() ? "" : port.path + ": "),
           comment_text(type_of(port)),
           is_written ? ", which the model writes: it must overlap no other" : "");
  }

  void add_input(const AddedInput& added, const std::string& field) {
    append(data_, added.by_value ? "&inputs->{}, " : "inputs->{}, ", field);
    append(inputs_, added.by_value ? "  {} {};\n" : "  const {}* {}; /* {} */\n", c_type(added.port.dtype),
           field, comment_text(type_of(added.port)));
  }

  void add_size(const Signature::Extent& size, const std::string& field) {
    const Port& port = program_.model.inputs()[size.port];
    append(sizes_, "inputs->{}, ", field);
    append(size_infos_, "{{}, {}}, ", size.port, size.dim);
    if (size.dim < 0) return append(inputs_, "  int64_t {};\n", field);
    const Dimension& range = port.shape[size.dim];
    append(inputs_,
           range.max == INT64_MAX ? "  int64_t {}; /* {}.{}, from {} on */\n"
                                  : "  int64_t {}; /* {}.{}, from {} to {} */\n",
           field, comment_text(port.name), size.dim, range.min, range.max);
  }

  void add_output(const Port& port) {
    add_port_info(port);
    const auto place = &port - program_.model.outputs().data();
    auto highest = static_cast<int32_t>(port.shape.size());
    bool varies = false;  // as after a squeeze
    for (const std::unique_ptr<HeapPlan>& own : program_.plans) {
      const int32_t rank = port.is_none ? 0 : own->plan->views[own->plan->outputs[place]].rank;
      varies = varies || rank != std::ssize(port.shape);
      highest = std::max(highest, rank);
    }
    append(results_, "{nullptr, {}, 0}, ", highest > 0 ? text("outputs->{}_shape", port.name) : "nullptr");
    if (port.is_none) return;
    append(outputs_, "  {}* {}; /* {}{} */\n", c_type(port.dtype), port.name,
           comment_text(port.path.empty() ? "" : port.path + ": "), comment_text(type_of(port)));
    if (highest > 0) append(outputs_, "  int64_t {}_shape[{}];\n", port.name, highest);
    append(copies_, "  outputs->{} = static_cast<{}*>(results[{}].data);\n", port.name, c_type(port.dtype),
           place);
    if (!varies) return;
    append(outputs_, "  int {}_rank; /* which depends on the sizes */\n", port.name);
    append(copies_, "  outputs->{}_rank = results[{}].rank;\n", port.name, place);
  }

  void add_fixed_inputs() {
    const Program& exported = program_.impl().archive.program();
    for (size_t at = 0; at < exported.inputs.size(); ++at) {
      const ExportedArg& arg = exported.graph.inputs[at];
      if (arg.kind < ExportedArg::Kind::kInt || arg.kind > ExportedArg::Kind::kBool) continue;
      const bool is_real = arg.kind == ExportedArg::Kind::kFloat;
      const int64_t bits = is_real ? std::bit_cast<int64_t>(arg.real) : arg.integer;
      append(fixed_infos_, "{{}, {}, {}}, ", string_literal(exported.inputs[at].name),
             is_real ? "true" : "false", bits == INT64_MIN ? "INT64_MIN" : text("{}", bits));
      ++fixed_count_;
    }
  }

  const CompiledProgram& program_;
  size_t index_;
  std::string inputs_;
  std::string outputs_;
  std::string sizes_;
  std::string data_;
  std::string results_;
  std::string copies_;
  std::string port_infos_;
  std::string size_infos_;
  std::string fixed_infos_;
  int64_t fixed_count_ = 0;
};

std::string source_start(const Names& names, const Assembly& assembly, const CompiledImage& image) {
  std::string declarations = "struct Opaque;\n";
  std::string addresses;
  for (const CodeSymbol& symbol : assembly.symbols) {
    append(declarations, "namespace {} { extern const Opaque {}; }\n", symbol.scope, symbol.name);
    append(addresses, "\n    &{}::{}, ", symbol.scope, symbol.name);
  }
  std::string bytes;
  for (size_t at = 0; at < image.packed.size(); ++at)
    append(bytes, at % 32 == 0 ? "\n    {}," : "{},", image.packed[at]);
  std::string steps;
  for (size_t at = 0; at < assembly.has_step.size(); ++at) {
    append(steps, "{}, ",
           assembly.has_step[at]
               ? std::array{"taper::copy_step", "taper::chain_step", "taper::number_step"}[at]
               : "nullptr");
  }
  const std::string guard = text(
      "\n#ifndef {}\n#error \"the weights are packed for another processor: compile without "
      "--cpu\"\n#endif\n",
      assembly.target != nullptr ? assembly.target->macro : kernels::kArchitectureMacro);
  return text(names(kSourceStart).c_str(), assembly.is_packed_ahead ? guard : "", declarations, bytes,
              addresses, image.words, assembly.has_plain_sizes ? "Plain" : "All", steps);
}

}  // namespace

Interface::Interface(const std::string& name, const std::deque<CompiledProgram>& programs,
                     const Assembly& assembly, const CompiledImage& image, std::string_view c_types,
                     int64_t embedded_bytes) {
  c_types.remove_prefix(c_types.find("/*"));
  c_types.remove_suffix(c_types.size() - c_types.rfind("//"));
  Names names = {name, name};
  const std::string embedded =
      text(names("\n#define $_WEIGHT_BYTES {}u\nextern const unsigned char @_weights[];\n").c_str(),
           embedded_bytes);
  header = text(names(kHeaderStart).c_str(), c_types, image.model_bytes, embedded_bytes > 0 ? embedded : "");
  source = source_start(names, assembly, image);
  for (const char* function : {"@_open", "@_message", "@_reset", "@_state"})
    functions.push_back(names(function));
  std::string infos;
  Identifiers prefixes;
  const int64_t runnable = std::ranges::count(programs, false, &CompiledProgram::is_step);
  for (size_t at = 0; at < programs.size(); ++at) {
    if (runnable > 1 || programs[at].is_step)
      names.program = prefixes.take(text("{}_{}", name, programs[at].name));
    const ProgramWriter writer(programs[at], at);
    header += writer.header(names, image.arenas[at]);
    source += writer.source(names);
    if (!programs[at].is_step) infos += writer.info();
    for (const char* function : {"#_arena_bytes", "#_run"}) functions.push_back(names(function));
  }
  header += "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
  append(source, "\nstatic const device::ProgramInfo kPrograms[] = {\n{}};\n", infos);
  append(source,
         "[[gnu::weak]] extern const device::RunnerInfo device::kRunnerInfo = {&kDescription, kPrograms, {}, "
         "{}};\n",
         runnable, embedded_bytes > 0 ? names("@_weights, $_WEIGHT_BYTES") : "nullptr, 0");
  if (embedded_bytes > 0) weights_source = text(kWeightsSource, name);
}

}  // namespace taper::compile
