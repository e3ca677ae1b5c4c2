// A Session that Python's threads may share: their calls take turns.
#pragma once

#include <memory>

#include "arrays.h"
#include "taper/session.h"

namespace taper::python {

class Runner {
 public:
  // adapt(value, port, is_written) is asked about every input that cannot be used as it is. It gives an array
  // or a DLPack capsule, and whether the value was PyTorch's.
  Runner(const Model& model, const SessionOptions& options, nb::callable adapt);
  ~Runner();

  // One input for each port. The outputs are PyTorch's tensors if an input was.
  nb::list run(const nb::tuple& inputs);

  // By name. They borrow the session's memory, and are for taper.verify alone.
  nb::dict written_weights();

  void reset();
  void cancel();

 private:
  struct Seat;

  Seat& seat();
  template <class Work>
  void take_turn(const Work& work);
  Array import_input(nb::handle value, size_t port, bool& from_torch) const;

  Model model_;
  SessionOptions options_;
  nb::callable adapt_;
  std::vector<int64_t> returned_ports_;
  std::unique_ptr<Seat> seat_;
};

}  // namespace taper::python
