#include "kernels/gaussian_density.h"

#include <algorithm>
#include <cmath>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gaussian_density.cpp"
#include <hwy/foreach_target.h>

#include "kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// Vectors of rows in a tile. With 4 components, 16 of 32 registers hold sums; with 2, 8 of 16.
constexpr int kDiagonalVectors = 4;
constexpr int kDiagonalComponents = kRegisters / 8;

template <class T, bool kScaled, int kComponents>
HWY_INLINE void diagonal_tile(MatrixView<T> columns, Index first_row,
                              const DiagonalGaussians<T>& model, Index first, MatrixSpan<T> table) {
  const Index d = columns.rows();
  Vec<T> sums[kComponents][kDiagonalVectors];
  COVEY_UNROLL
  for (int j = 0; j < kComponents; ++j) {
    COVEY_UNROLL
    for (int v = 0; v < kDiagonalVectors; ++v) sums[j][v] = broadcast<T>(0);
  }
  for (Index c = 0; c < d; ++c) {
    Vec<T> x[kDiagonalVectors];
    COVEY_UNROLL
    for (int v = 0; v < kDiagonalVectors; ++v) {
      x[v] = load(columns.row(c) + first_row + v * kLanes<T>);
    }
    COVEY_UNROLL
    for (int j = 0; j < kComponents; ++j) {
      const Index at = (first + j) * d + c;
      const auto offset = broadcast(model.offsets[at]);
      COVEY_UNROLL
      for (int v = 0; v < kDiagonalVectors; ++v) {
        const auto z =
            kScaled ? hn::MulAdd(x[v], broadcast(model.scales[at]), offset) : x[v] + offset;
        sums[j][v] = hn::MulAdd(z, z, sums[j][v]);
      }
    }
  }
  COVEY_UNROLL
  for (int j = 0; j < kComponents; ++j) {
    const auto factor = broadcast(model.factors[first + j]);
    const auto constant = broadcast(model.constants[first + j]);
    COVEY_UNROLL
    for (int v = 0; v < kDiagonalVectors; ++v) {
      store(hn::MulAdd(sums[j][v], factor, constant),
            table.row(first + j) + first_row + v * kLanes<T>);
    }
  }
}

template <class T, bool kScaled>
void diagonal_tiles(MatrixView<T> columns, Index rows, DiagonalGaussians<T> model, Range components,
                    MatrixSpan<T> table) {
  for (Index i = 0; i < table_width(rows); i += kDiagonalVectors * kLanes<T>) {
    Index j = components.begin;
    for (; j + kDiagonalComponents <= components.end; j += kDiagonalComponents) {
      diagonal_tile<T, kScaled, kDiagonalComponents>(columns, i, model, j, table);
    }
    for (; j < components.end; ++j) diagonal_tile<T, kScaled, 1>(columns, i, model, j, table);
  }
}

template <class T>
void diagonal_log_densities(MatrixView<T> columns, Index rows, const DiagonalGaussians<T>& model,
                            Range components, MatrixSpan<T> table) {
  const auto tiles = model.scales ? diagonal_tiles<T, true> : diagonal_tiles<T, false>;
  tiles(columns, rows, model, components, table);
}

/// With a panel's outputs these fill three quarters of the registers.
constexpr int kPanelVectors = kRegisters / 8;

/// Outputs [first, first + kOutputs) of the whitening, for one tile of rows. Each goes to `take`.
template <int kOutputs, class T, class Take>
HWY_INLINE void whiten_panel(const T* columns, Index stride, Index first, const T*& packed,
                             const T* offsets, const Take& take) {
  Vec<T> z[kOutputs][kPanelVectors];
  COVEY_UNROLL
  for (int a = 0; a < kOutputs; ++a) {
    COVEY_UNROLL
    for (int v = 0; v < kPanelVectors; ++v)
      z[a][v] = broadcast<T>(offsets ? offsets[first + a] : 0);
  }
  const auto add_column = [&](Index c, int from) HWY_ATTR {
    Vec<T> x[kPanelVectors];
    COVEY_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) x[v] = load(columns + c * stride + v * kLanes<T>);
    COVEY_UNROLL
    for (int a = 0; a < kOutputs; ++a) {
      if (a < from) continue;
      const auto entry = broadcast(*packed++);
      COVEY_UNROLL
      for (int v = 0; v < kPanelVectors; ++v) z[a][v] = hn::MulAdd(entry, x[v], z[a][v]);
    }
  };
  for (Index c = 0; c < first; ++c) add_column(c, 0);
  COVEY_UNROLL
  for (int a = 0; a < kOutputs; ++a) {
    add_column(first + a, a);
    COVEY_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) take(first + a, v, z[a][v]);
  }
}

template <class T, class Take>
HWY_INLINE void whiten_tile(MatrixView<T> columns, Index first_row, const T* packed,
                            const T* offsets, const Take& take) {
  const T* tile = columns.data() + first_row;
  const Index head = columns.rows() % kPanel;
  for_tiles<kPanel - 1>(head, [&](auto size, Index) HWY_ATTR {
    whiten_panel<size()>(tile, columns.cols(), 0, packed, offsets, take);
  });
  for (Index first = head; first < columns.rows(); first += kPanel) {
    whiten_panel<kPanel>(tile, columns.cols(), first, packed, offsets, take);
  }
}

template <class T>
HWY_FLATTEN void full_log_densities(MatrixView<T> columns, Index rows, const T* packed,
                                    const T* offsets, T constant, T* densities) {
  for (Index i = 0; i < table_width(rows); i += kPanelVectors * kLanes<T>) {
    Vec<T> sums[kPanelVectors];
    COVEY_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) sums[v] = broadcast<T>(0);
    whiten_tile(columns, i, packed, offsets,
                [&](Index, int v, Vec<T> z) HWY_ATTR { sums[v] = hn::MulAdd(z, z, sums[v]); });
    COVEY_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) {
      store(hn::MulAdd(sums[v], broadcast<T>(-0.5), broadcast(constant)),
            densities + i + v * kLanes<T>);
    }
  }
}

template <class T>
HWY_FLATTEN void whiten(MatrixView<T> columns, Index rows, const T* packed,
                        MatrixSpan<T> whitened) {
  for (Index i = 0; i < table_width(rows); i += kPanelVectors * kLanes<T>) {
    whiten_tile<T>(columns, i, packed, nullptr, [&](Index a, int v, Vec<T> z) HWY_ATTR {
      store(z, whitened.row(a) + i + v * kLanes<T>);
    });
  }
}

/// Some rows of a d x d matrix, with a factor for each that lies `factor_step` after the last.
struct Combination {
  const double* matrix;
  Index d;
  Range rows;
  const double* factors;
  Index factor_step;
};

/// out[c] = (keep x out[c] - Σ factor x row[c]) x scale for up to `kCount` vectors of columns.
template <int kCount>
HWY_INLINE void combine_tile(const Combination& terms, Range columns, bool keep, double scale,
                             double* out) {
  const Tag<double> tag;
  Vec<double> sums[kCount];
  Index counts[kCount], firsts[kCount];
  COVEY_UNROLL
  for (int v = 0; v < kCount; ++v) {
    firsts[v] = std::min(columns.begin + v * kLanes<double>, columns.end);
    counts[v] = std::min(columns.end - firsts[v], kLanes<double>);
    sums[v] = load_first(tag, out + firsts[v], keep ? counts[v] : 0);
  }
  for (Index p = terms.rows.begin; p < terms.rows.end; ++p) {
    const auto factor = broadcast(terms.factors[p * terms.factor_step]);
    COVEY_UNROLL
    for (int v = 0; v < kCount; ++v) {
      sums[v] = hn::NegMulAdd(
          factor, load_first(tag, terms.matrix + p * terms.d + firsts[v], counts[v]), sums[v]);
    }
  }
  COVEY_UNROLL
  for (int v = 0; v < kCount; ++v)
    store_first(tag, sums[v] * broadcast(scale), out + firsts[v], counts[v]);
}

/// The same for any columns, from left to right. Rows of a `lower` matrix are skipped where 0.
void combine(Combination terms, bool lower, Range columns, bool keep, double scale, double* out) {
  constexpr int kCount = 4;
  for (; columns.size() > 0; columns.begin += kCount * kLanes<double>) {
    if (lower) terms.rows.begin = std::max(terms.rows.begin, columns.begin);
    if (columns.size() <= kLanes<double>) {
      combine_tile<1>(terms, columns, keep, scale, out);
    } else {
      combine_tile<kCount>(terms, columns, keep, scale, out);
    }
  }
}

// Eigen is built for the baseline CPU, where this would rival a pass over thousands of rows.
bool invert_cholesky(double* matrix, Index d) {
  // Row i of Lᵀ goes into the upper triangle, with the inverse of its diagonal entry.
  for (Index i = 0; i < d; ++i) {
    double* row = matrix + i * d;
    combine({matrix, d, {0, i}, matrix + i, d}, false, {i, d}, true, 1, row);
    if (!(row[i] > 0 && std::isfinite(row[i]))) return false;
    const double inverse = row[i] = 1 / std::sqrt(row[i]);
    for (Index c = i + 1; c < d; ++c) row[c] *= inverse;
  }
  for (Index i = 0; i < d; ++i) {
    for (Index c = 0; c < i; ++c) matrix[i * d + c] = std::exchange(matrix[c * d + i], 0);
  }
  for (Index i = 1; i < d; ++i) {
    double* row = matrix + i * d;
    combine({matrix, d, {0, i}, row, 1}, true, {0, i}, false, row[i], row);
  }
  return true;
}

void gram_of_lower(const double* lower, Index d, double* gram) {
  for (Index a = 0; a < d; ++a) {
    combine({lower, d, {a, d}, lower + a, d}, true, {0, a + 1}, false, -1, gram + a * d);
    for (Index b = 0; b < a; ++b) gram[b * d + a] = gram[a * d + b];
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

template <class T>
void diagonal_log_densities(MatrixView<T> columns, Index rows, const DiagonalGaussians<T>& model,
                            Range components, MatrixSpan<T> table) {
  COVEY_DISPATCH(diagonal_log_densities<T>)(columns, rows, model, components, table);
}

template <class T>
void pack_lower(const double* lower, Index d, T* packed) {
  for (Index first = 0, end = (d - 1) % kPanel + 1; first < d; first = end, end += kPanel) {
    for (Index c = 0; c < end; ++c) {
      for (Index a = std::max(first, c); a < end; ++a) *packed++ = static_cast<T>(lower[a * d + c]);
    }
  }
}

template <class T>
void full_log_densities(MatrixView<T> columns, Index rows, const T* packed, const T* offsets,
                        T constant, T* densities) {
  COVEY_DISPATCH(full_log_densities<T>)(columns, rows, packed, offsets, constant, densities);
}

template <class T>
void whiten(MatrixView<T> columns, Index rows, const T* packed, MatrixSpan<T> whitened) {
  COVEY_DISPATCH(whiten<T>)(columns, rows, packed, whitened);
}

bool invert_cholesky(double* matrix, Index d) { return COVEY_DISPATCH(invert_cholesky)(matrix, d); }

void gram_of_lower(const double* lower, Index d, double* gram) {
  COVEY_DISPATCH(gram_of_lower)(lower, d, gram);
}

#define COVEY_INSTANTIATE(T)                                                                     \
  template void diagonal_log_densities(MatrixView<T>, Index, const DiagonalGaussians<T>&, Range, \
                                       MatrixSpan<T>);                                           \
  template void pack_lower(const double*, Index, T*);                                            \
  template void full_log_densities(MatrixView<T>, Index, const T*, const T*, T, T*);             \
  template void whiten(MatrixView<T>, Index, const T*, MatrixSpan<T>);
COVEY_INSTANTIATE(float)
COVEY_INSTANTIATE(double)

}  // namespace covey::kernels
#endif
