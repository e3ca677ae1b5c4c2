// Regions of interest: boxes that are cut into bins, as kernels/vision/bins.h takes them.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kBinMeans, kBinMaxima, kBinArgmax, kTorchvisionPsRoiPool;

struct BoxBins {
  Value images;
  Value rows;
  Value columns;
};

// Those of ps_roi_pool, which end `margin` pixels or more before the image does.
BoxBins whole_pixel_samples(Value x, Value rois, Scalar scale, SymInt height, SymInt width, int64_t margin);

}  // namespace taper
