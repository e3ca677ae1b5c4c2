// Each of PyTorch's policies casts an operator's arguments to the dtype that its result then has, and the
// file records that dtype. Going by it serves every device's lists, in every version of PyTorch.
#include "fake/autocast.h"

#include "fake/fake_pass.h"
#include "formats/strings.h"
#include "ops/elementwise/promotion.h"

namespace taper {
namespace {

// These lower all their arguments, even where one is in the low precision already. Others, such as the norms,
// mix a half-precision input with float32 weights.
constexpr const char* kProducts =
    "_convolution conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d "
    "convolution "
    "prelu addmm _addmm_activation addmv addr addbmm baddbmm bmm mm mv matmul linalg_matmul einsum tensordot "
    "inner linalg_vecdot "
    "linear chain_matmul linalg_multi_dot lstm gru rnn_tanh rnn_relu lstm_cell gru_cell rnn_tanh_cell "
    "rnn_relu_cell scaled_dot_product_attention _scaled_dot_product_flash_attention "
    "_native_multi_head_attention ";

bool is_eligible(DType dtype) { return is_float(dtype) && dtype != DType::kFloat64; }

bool is_eligible(const Arg& arg) {
  return arg.kind() == Arg::Kind::kTensor && !arg.tensor()->weak && is_eligible(arg.tensor().dtype());
}

}  // namespace

void apply_autocast(const Resolution& resolution, std::span<Arg> args) {
  const FakePass& pass = FakePass::current();
  const ExportedNode& node = pass.node();
  std::string_view name = node.target;
  if (!strip_prefix(name, "aten::") || resolution.in_place || node.outputs.empty() ||
      node.outputs[0].kind != ExportedArg::Kind::kValue) {
    return;
  }
  const ExportedValue& result = pass.graph().values[node.outputs[0].integer];
  const DType dtype = real_type(result.dtype);
  if (result.kind != ExportedValue::Kind::kTensor || !is_eligible(dtype)) return;
  const bool is_product = find_word(kProducts, take_until(name, ".")) >= 0;
  if (resolution.schema.results.items[0].aliased && !is_product) return;
  if (dtype != DType::kFloat32 && !is_product) {
    for (const Arg& arg : args) {
      for (const Arg& item : arg.flat()) {
        if (is_eligible(item) && item.tensor().dtype() == dtype) return;
      }
    }
  }
  for (size_t at = 0; at < args.size(); ++at) {
    for (Arg& item : args[at].flat()) {
      if (is_eligible(item) && !resolution.schema.args.items[at].written) item = cast(item.tensor(), dtype);
    }
  }
}

}  // namespace taper
