#include "kernels/products/product.h"

#include <algorithm>
#include <bit>

#include "kernels/products/tiles.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

constexpr int64_t kCachedResults = 1 << 15;

void run_tiles(const TileSet& tiles, TileOperands& tile, int64_t first, int64_t last) {
  const int64_t kind = (tile.columns - 1) >> std::countr_zero(static_cast<uint64_t>(tiles.lanes));
  if (tile.columns > tiles.panel_width) return tiles.wide(tile, first, last);
  int64_t tall = tiles.tall[kind] != nullptr ? (last - first) / kTallTile * kTallTile : 0;
  // Two medium tiles are faster than a tall one and two single rows.
  if (tall > 0 && (last - first - tall) / 2 == 1) tall -= kTallTile;
  const int64_t medium_start = first + tall;
  const int64_t single_start = last - (last - medium_start) % kMediumTile;
  if (first < medium_start) tiles.tall[kind](tile, first, medium_start);
  if (medium_start < single_start) tiles.medium[kind](tile, medium_start, single_start);
  if (single_start < last) tiles.single[kind](tile, single_start, last);
}

// Without masks, a panel that ends inside a vector goes through a buffer.
[[gnu::noinline]] void run_ragged_tiles(const Cpu& cpu, const TileSet& tiles, const TileOperands& tile,
                                        int64_t rows) {
  constexpr int64_t kRows = 4 * kTallTile;
  constexpr int64_t kWidth = 16;  // the widest panel of such a level
  float buffer[kRows * kWidth];
  Term moved[kMaxTerms + 1];
  TileOperands buffered = tile;
  buffered.epilogue = {};
  buffered.out = buffer;
  buffered.out_stride = kWidth;
  for (int64_t first = 0; first < rows; first += kRows) {
    const int64_t count = std::min(kRows, rows - first);
    if (tile.row_offsets != nullptr) buffered.row_offsets = tile.row_offsets + first;
    buffered.a = tile.a + first * tile.a_stride;
    run_tiles(tiles, buffered, 0, count);
    finish_rows[cpu](tile.epilogue.from(first, 0, moved), buffer, kWidth, count, tile.columns,
                     tile.out + first * tile.out_stride, tile.out_stride);
  }
}

// Whether b is small enough to stay in cache, so that it is the rows of a that are worth fetching ahead.
bool streams_rows(const Product& product) {
  return product.a_stride == product.depth && product.depth <= kDepthBlock &&
         product.rows > 4 * product.columns && product.rows > kMaxBlockRows;
}

// Runs through the whole depth of the columns that `tile` is set to. Later blocks add to the first one.
// `terms` are the results so far, and then the epilogue's.
void multiply_panel(const Cpu& cpu, const TileSet& tiles, const Product& product, int64_t rows,
                    const Term* terms, TileOperands& tile) {
  const Term* first_term = product.accumulates ? terms : terms + 1;
  const float* a = tile.a;
  const uintptr_t ahead = tile.prefetch;
  // A narrow panel of floats can go deeper in the same cache, and then has fewer sums to store and read
  // again.
  const int64_t block =
      product.tiles == nullptr && tiles.panel_width <= kLineFloats ? 2 * kDepthBlock : kDepthBlock;
  const bool several = product.segments * product.depth > block;
  const int64_t depth_step =
      several ? ceil_div(product.depth, ceil_div(product.depth, block)) : product.depth;
  const int64_t segment_step = several ? block / depth_step : product.segments;
  for (int64_t segment = 0; segment < product.segments; segment += segment_step) {
    tile.segment_offsets = product.segment_offsets + segment;
    tile.segments = std::min(segment_step, product.segments - segment);
    for (int64_t k = 0; k < product.depth; k += depth_step) {
      tile.a = a + k;
      tile.depth = std::min(depth_step, product.depth - k);
      const bool last = segment + segment_step >= product.segments && k + depth_step >= product.depth;
      tile.epilogue = last ? product.epilogue : Epilogue();
      tile.epilogue.terms = {first_term, terms + 1 + tile.epilogue.terms.size()};
      tile.missed = {k == 0 && segment == 0 ? terms : terms + 1, std::to_address(tile.epilogue.terms.end())};
      const float* next = tile.b + tile.segments * tile.depth * tile.b_stride;
      tile.prefetch = reinterpret_cast<uintptr_t>(tile.prefetch_step != 0 ? next : tile.b);
      if (product.backwards && last) tile.prefetch -= 2 * tile.panel_stride * sizeof(float);
      if (product.ahead.bytes != 0) {
        tile.prefetch = ahead;
      } else if (streams_rows(product)) {
        tile.prefetch = reinterpret_cast<uintptr_t>(a) + 2 * kTallTile * product.depth * sizeof(float);
        tile.prefetch_step = kTallTile * sizeof(float);
      }
      if (tiles.masks || (tile.columns & (tiles.lanes - 1)) == 0) {
        run_tiles(tiles, tile, 0, rows);
      } else {
        run_ragged_tiles(cpu, tiles, tile, rows);
      }
      tile.b = next;
      first_term = terms;
    }
  }
}

// A lone row and a thin panel would spend their time waiting for a few long sums.
void multiply_thin_panel(const Cpu& cpu, const TileSet& tiles, const Product& product, TileOperands& tile) {
  float sums[2 * kLineFloats];
  float* const out = tile.out;
  tile.depth = product.depth;
  for (tile.out = sums; tile.out < sums + tile.columns;
       tile.out += tiles.lanes, tile.b += tiles.lanes >> tiles.shift)
    tiles.narrow(tile, 0, 1);
  tile.out = out;
  finish_rows[cpu](tile.epilogue, sums, 0, 1, tile.columns, out, 0);
}

}  // namespace

ProductBlocks::ProductBlocks(int64_t rows, int64_t columns, int64_t wanted)
    : rows_(rows),
      columns_(columns),
      row_blocks_(ceil_div(rows, kMaxBlockRows)),
      column_blocks_(1),
      tile_rows_(kTallTile),
      by_columns_(columns > rows) {
  if (kIsMicrocontroller || row_blocks_ == 0 || wanted <= 1) return;
  // Every thread reads all of the operand that is not split, so split the larger one first.
  if (by_columns_)
    column_blocks_ = std::min(ceil_div(columns, kMaxPanelWidth), ceil_div(wanted, row_blocks_));
  // Each block reads its panels anew, which a few tiles do not repay.
  const int64_t most = std::max<int64_t>(rows / (4 * kTallTile), 1);
  if (2 * count() <= wanted) row_blocks_ = std::min(ceil_div(wanted / 2, column_blocks_), most);
  if (count() % 2 == 1 && row_blocks_ < most) ++row_blocks_;
}

void ProductBlocks::prefer_rows(int64_t wanted, int64_t workers, int64_t tile_rows) {
  constexpr int64_t kFewestRows = 48;
  tile_rows_ = tile_rows;
  if (kIsMicrocontroller || !by_columns_ || wanted < workers || rows_ < workers * kFewestRows) return;
  by_columns_ = false;
  row_blocks_ = round_up(ceil_div(rows_, kMaxBlockRows), workers);
  column_blocks_ = std::min(ceil_div(columns_, kMaxPanelWidth), ceil_div(wanted, row_blocks_));
}

ProductBlock ProductBlocks::operator[](int64_t index) const {
  if constexpr (kIsMicrocontroller)
    return {index * kMaxBlockRows, std::min(rows_ - index * kMaxBlockRows, kMaxBlockRows), 0, columns_};
  const auto start = [](int64_t size, int64_t unit, int64_t block, int64_t blocks) {
    return std::min(size, ceil_div(size, unit) * block / blocks * unit);
  };
  const int64_t r = by_columns_ ? index % row_blocks_ : index / column_blocks_;
  const int64_t c = by_columns_ ? index / row_blocks_ : index % column_blocks_;
  const int64_t first_row = start(rows_, tile_rows_, r, row_blocks_);
  const int64_t first_column = start(columns_, kMaxPanelWidth, c, column_blocks_);
  return {first_row, start(rows_, tile_rows_, r + 1, row_blocks_) - first_row, first_column,
          start(columns_, kMaxPanelWidth, c + 1, column_blocks_) - first_column};
}

void multiply(const Cpu& cpu, const Product& product, const ProductBlock& block) {
  if (block.rows == 0) return;
  const int64_t depth = product.segments * product.depth;
  const TileSet& tiles = product.tiles != nullptr ? *product.tiles : tile_set[cpu];
  const Epilogue& epilogue = product.epilogue;
  const bool packed = product.panel_stride == 0;
  const int panel_shift = std::countr_zero(static_cast<uint64_t>(tiles.panel_width));
  const int64_t wide = kWideTileVectors * tiles.lanes;
  const int64_t wide_columns = block.rows < kMediumTile ? block.columns & -wide : 0;

  // The activation is quickest on whole rows, unless those leave the cache first.
  const bool activates_panels = block.rows * block.columns > kCachedResults;
  float* const out = product.out + block.first_row * product.out_stride;

  Term terms[kMaxTerms + 1];
  TileOperands tile;
  tile.a_stride = product.a_stride;
  tile.row_offsets = product.row_offsets;
  tile.panel_stride = packed ? depth * tiles.panel_width >> tiles.shift : product.panel_stride;
  tile.out_stride = product.out_stride;
  tile.spare = product.spare;
  const int64_t prefetching_tiles = (block.rows + 2) / kTallTile;
  for (int64_t done = 0; done < block.columns; done += tile.columns) {
    int64_t offset = product.backwards ? block.columns - done - 1 : done;
    const int64_t step = offset < wide_columns ? wide : tiles.panel_width;
    offset &= -step;
    const int64_t column = block.first_column + offset;
    tile.columns = std::min(step, block.columns - offset);
    tile.a = product.a + block.first_row * product.a_stride;
    tile.b = product.b + (column >> panel_shift) * tile.panel_stride;
    tile.b_stride =
        packed ? std::min(tiles.panel_width, (tile.columns + tiles.lanes - 1) & -tiles.lanes) >> tiles.shift
               : product.b_stride;
    // Weights may come from memory. Between them, a panel's tiles fetch the next one.
    const int64_t row_bytes =
        std::min(tile.b_stride, tiles.panel_width) * static_cast<int64_t>(sizeof(float));
    tile.prefetch_step =
        prefetching_tiles == 0
            ? 0
            : ceil_div(row_bytes, std::max<int64_t>(prefetching_tiles, row_bytes > kAlignment ? 2 : 1));
    if (product.b_goes_on) tile.prefetch_step = tile.b_stride * static_cast<int64_t>(sizeof(float));
    tile.prefetch = product.ahead.address;
    if (product.ahead.bytes != 0) {
      const int64_t per_column = product.ahead.bytes / block.columns;
      tile.prefetch += per_column * offset;
      tile.prefetch_step =
          ceil_div(per_column * tile.columns, std::max<int64_t>(prefetching_tiles * depth, 1));
    }
    tile.out = out + column;
    terms[0] = {tile.out, tile.out_stride, false};
    tile.epilogue = epilogue.from(block.first_row, column, terms + 1);
    if (depth == 0) {
      const std::array<float, kWideTileVectors * kLineFloats> zeros{};
      finish_rows[cpu](tile.epilogue, zeros.data(), 0, block.rows, tile.columns, tile.out, tile.out_stride);
    } else if (product.lone_row && tile.columns < tiles.panel_width && tile.columns <= 2 * tiles.lanes) {
      multiply_thin_panel(cpu, tiles, product, tile);
    } else {
      multiply_panel(cpu, tiles, product, block.rows, terms, tile);
    }
    if (activates_panels) epilogue.activate(tile.out, tile.out_stride, block.rows, tile.columns);
  }
  if (!activates_panels)
    epilogue.activate(out + block.first_column, tile.out_stride, block.rows, block.columns);
}

void multiply(Context& context, const Product& product) {
  const int64_t cost = product_cost(product.rows, product.columns, product.depth);
  const int64_t tasks = useful_tasks(context, cost);
  if (tasks == 1 && product.rows <= kMaxBlockRows) return multiply(context.cpu, product);
  const ProductBlocks blocks(product.rows, product.columns, tasks);
  for_each_item(context, blocks.count(), cost,
                [&](int64_t index, int) { multiply(context.cpu, product, blocks[index]); });
}

}  // namespace taper::kernels
