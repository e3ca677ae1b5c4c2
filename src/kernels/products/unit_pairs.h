// Layers whose weights and activations are multiplied as pairs of bfloat16 by a matrix unit.
#pragma once

#include "kernels/products/stored_rows.h"
#include "kernels/products/weight_format.h"

namespace taper::kernels {

// For matrices and any filters. Packed, each 16 columns are lines of pairs, filled up with zeros to whole
// tiles. This counts the bfloat16s.
int64_t unit_pairs_size(const WeightShape& shape);

// The first leaves a float in the place of each, to be rounded afterwards.
void pack_unit_floats(Context& context, const WeightShape& shape, const View& weights, float* packed);
void pack_unit_pairs(Context& context, const WeightShape& shape, const View& weights, float* packed);

void run_unit_matrix(Context& context, const Layer& layer);
void run_unit_filters(Context& context, const Layer& layer);

// As WeightFormat::multiply and spare_floats.
void multiply_unit_steps(const Cpu& cpu, Context* threads, const Product& product, float* spare);
int64_t unit_steps_spare(int64_t rows, int64_t depth);

// For weights that are used where they lie. It writes pairs where RowRoutines::widen writes floats.
using PairPanelFunction = void(const Cpu& cpu, const StoredRows& b, int64_t columns, int64_t depth,
                               float* panel);
void run_unit_rows(Context& context, const Layer& layer, PairPanelFunction& make_panel);

}  // namespace taper::kernels
