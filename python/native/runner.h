// A Session that Python's threads may share: their calls take turns.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "arrays.h"
#include "taper/session.h"

namespace taper::python {

class Runner {
 public:
  // `owner` keeps the model's archive alive. `programs` are empty, or those of a session of several.
  //
  // adapt(value, port, is_written) is asked about every input that cannot be used as it is. It gives an array
  // or a DLPack capsule, and whether the value was PyTorch's.
  Runner(const Model& model, nb::object owner, std::vector<std::string> programs,
         const SessionOptions& options, nb::callable adapt);

  // The same session, for another of its programs.
  Runner program(const std::string& name, nb::callable adapt);
  Runner fork();

  // One input for each port. The outputs are PyTorch's tensors if an input was.
  nb::list run(const nb::tuple& inputs);

  // None, or the fields of an inspect::Finding.
  nb::object find_nan(const nb::tuple& inputs);
  nb::dict dump(const nb::tuple& inputs, const std::vector<std::string>& patterns);

  // `inputs` become those of the options.
  std::vector<int64_t> generate(const std::vector<int64_t>& prompt, GenerateOptions options,
                                const nb::dict& inputs);
  std::vector<int64_t> ids();

  std::vector<Port> buffers();
  nb::object read_buffer(const std::string& name);
  void write_buffer(const std::string& name, nb::handle array);
  void save_state(const std::string& path);
  void restore_state(const std::string& path);
  void reset();

  void cancel();
  int64_t cancel_count() const;

 private:
  struct Seat;
  struct Shared;
  struct Inputs;

  Seat& seat();
  size_t place_of(std::string_view program) const;
  template <class Work>
  void take_turn(const Work& work);
  Array import_input(nb::handle value, size_t port, bool& from_torch) const;
  Inputs import_inputs(const nb::tuple& values) const;

  std::shared_ptr<Shared> shared_;
  size_t program_ = 0;  // among the seat's sessions
  Model model_;
  nb::callable adapt_;
  std::vector<int64_t> returned_ports_;
};

}  // namespace taper::python
