// Products with a block: a tall matrix whose columns are vectors on a graph's nodes.
#pragma once

#include <cstdint>

#include "core/range.h"

namespace covey::kernels {

/// Every width, and every height of a product, is a multiple of this.
constexpr Index kBlockStep = 8;

/// Some adjacent columns of a row-major matrix.
struct Block {
  double* data = nullptr;
  Index stride = 0;
  Index width = 0;

  double* row(Index i) const { return data + i * stride; }
  Block columns(Index first, Index count) const { return {data + first, stride, count}; }
  Block from_row(Index i) const { return {row(i), stride, width}; }
};

/// Edge weights in compressed sparse row form or, with null `row_starts`, dense.
struct Edges {
  Index nodes = 0;
  const double* weights = nullptr;
  const std::int32_t* columns = nullptr;
  const std::int64_t* row_starts = nullptr;
};

/// What is written in place of L x.
struct Relaxation {
  Block target{};                 ///< if given, the residual: target - L x
  const double* gains = nullptr;  ///< if given too, x + gain * residual
};

/// Writes rows `rows` of L x from the first row of `out`, where (L x)_i = sum_j w_ij (x_i - x_j).
/// Taking differences first keeps the small eigenvalues accurate, and ignores the diagonal.
void apply_laplacian(const Edges& edges, Range rows, Block x, Block out,
                     const Relaxation& relaxation = {});

/// out += a b, for the first `rows` rows of a and out.
void add_product(Block a, Index rows, Block b, Block out);

/// out += a' b, over the first `rows` rows of a and b.
void add_transposed_product(Block a, Index rows, Block b, Block out);

/// values[i] = exp(-rate * values[i]), for values and a rate that are not negative.
void decay(double* values, Index count, double rate);

}  // namespace covey::kernels
