// The fake pass with devices: each call goes through the handlers.
#pragma once

#include <unordered_map>

#include "check/handler_table.h"
#include "fake/fake_pass.h"

namespace taper {

class HandledPass : public FakePass {
 public:
  HandledPass(const Program& program, const Signature& signature, std::span<const int64_t> sizes,
              const HandlerTable& handlers);

  // Until it is placed, a value is where the file says.
  void place(const ExportedValue& value, Device device);
  Device device_of(const ExportedValue& value) const;

  // Those of the last call.
  const Answer& answer() const { return answer_; }
  const Handler* answerer() const { return answerer_; }

 protected:
  void run_node(const ExportedNode& node) override;
  Arg call_operator(const Resolution& resolution, std::span<const Arg> args) override;

 private:
  Device device_of(const ExportedArg& arg);
  void note_operands(const ExportedNode& node);

  const HandlerTable& handlers_;
  std::unordered_map<const ExportedValue*, Device> devices_;
  // The values that control flow makes for its body go where its operands have gone: from, and to.
  std::vector<std::pair<Device, Device>> moved_;
  Answer answer_;
  const Handler* answerer_ = nullptr;
};

// Calls visit(arg) for each value among `args`, those in lists too.
template <class Visit>
void for_each_value(std::span<const ExportedArg> args, const Visit& visit) {
  for (const ExportedArg& arg : args) {
    for (const ExportedArg& item : arg.kind == ExportedArg::Kind::kList ? arg.items : std::span(&arg, 1)) {
      if (item.kind == ExportedArg::Kind::kValue) visit(item);
    }
  }
}

}  // namespace taper
