// What a program takes: its inputs, the symbols that their sizes bind, and the conditions on those.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/sizes/symbols.h"
#include "graph/value.h"
#include "signature/expression.h"
#include "taper/model.h"

namespace taper {

// Such a guard tells how the example lay in memory, which says nothing of the values that a call may have.
bool is_about_memory(std::string_view guard);

class Signature {
 public:
  // One of a port's sizes, or with a `dim` of -1 the Python int that it is.
  struct Extent {
    int64_t port;
    int64_t dim;
    const RecordedSize* recorded;
    SymInt size;
  };

  // Its extent is scale * symbol + shift.
  struct Symbol {
    std::string_view recorded_name;
    std::string_view name;
    Extent extent;
    int64_t scale;
    int64_t shift;
    Range range;
  };

  struct Condition {
    SymInt holds;
    std::string_view text;
  };

  // The program must outlive it.
  explicit Signature(const Program& program);
  ~Signature();

  // The user's inputs that the export did not fix. A Python int is a zero-dimensional tensor.
  const std::vector<Port>& ports() const { return ports_; }

  // A port's place in Program::inputs.
  int64_t position(size_t port) const { return positions_[port]; }

  // "x float32[x.0, 3], mask bool[x.0]"
  std::string describe() const;

  // The symbols' values during the export.
  std::span<const int64_t> export_sizes() const { return export_sizes_; }

  // The guards that bind() leaves to lowering, since they call functions that its table lacks.
  std::span<const std::string_view> rare_guards() const { return rare_guards_; }

  // Makes the symbols the first rows of the current table, at these values.
  void declare(std::span<const int64_t> sizes, Bindings& bindings) const;

  // Checks one tensor for each port, and gives the symbols' values. They lie in `values`, which a repeated
  // call does not reallocate.
  std::span<const int64_t> bind(std::span<const Tensor> inputs, std::vector<int64_t>& values) const;

  // What bind() works from. The symbols are the table's first rows.
  std::span<const Extent> extents() const { return extents_; }
  std::span<const Symbol> symbols() const { return symbols_; }
  std::span<const Condition> conditions() const { return conditions_; }
  std::span<const Expr> table() const { return table_; }

 private:
  void find_symbol(const Extent& extent, Bindings& found);
  void add_conditions(const Bindings& bindings);
  [[noreturn]] void refuse(std::span<const Tensor> inputs, int64_t port, std::string_view detail) const;

  const Program& program_;
  Region region_;
  std::vector<Port> ports_;
  std::vector<int64_t> positions_;
  std::span<Extent> extents_;
  std::span<Symbol> symbols_;
  std::span<Condition> conditions_;
  std::span<std::string_view> rare_guards_;
  std::vector<int64_t> export_sizes_;
  std::vector<Expr> table_;
};

// "float32[x.0, 3]"
std::string port_type_text(const Port& port);

// Gives a port this dtype and shape, whose symbols are the current table's.
void set_port_type(Port& port, const TensorType& type);

}  // namespace taper
