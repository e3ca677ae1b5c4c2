// torchvision's non-maximum suppression.
#include "kernels/vision/suppression.h"

#include "graph/implement.h"
#include "ops/ops.h"

namespace taper {

extern const Operator kSurvivingBoxes, kAtenArgsortStable;

namespace {

TensorType survivors_type(Value boxes, double /*threshold*/) { return {DType::kBool, {boxes.size(0)}}; }

template <class T>
void survivors_kernel(Context& context, Dense boxes, double threshold, Dense out) {
  kernels::surviving_boxes<T>(context, boxes, threshold, out.as<bool>());
}

Value nms(Value boxes, Value scores, Scalar threshold) {
  require_rank(scores, 1, 1);
  require_same_shape(boxes.shape(), {scores.size(0), 4});
  require_float(boxes);
  const Value best_first = call(kAtenArgsortStable, {scores, true, 0, true});
  const Value survives = call(kSurvivingBoxes, {take(boxes, 0, best_first), threshold});
  return take(best_first, 0, true_positions(survives));
}

}  // namespace

extern constexpr Operator kSurvivingBoxes =
    def<"taper::surviving_boxes(Tensor boxes, float threshold) -> Tensor", survivors_type>();
extern constexpr Kernel kSurvivingBoxesFloat32 =
    with_scratch(impl<kSurvivingBoxes, survivors_kernel<float>>(DType::kFloat32));
extern constexpr Kernel kSurvivingBoxesFloat64 =
    with_scratch(impl<kSurvivingBoxes, survivors_kernel<double>>(DType::kFloat64));

extern constexpr Operator kTorchvisionNms =
    def<"torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor", nms>();

}  // namespace taper
