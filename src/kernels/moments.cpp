#include "kernels/moments.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/moments.cpp"
#include <hwy/foreach_target.h>

#include "kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

/// Adds the lanes of `values` to as many doubles.
HWY_INLINE void add_to(double* sums, Vec<double> values) { store(load(sums) + values, sums); }
HWY_INLINE void add_to(double* sums, Vec<float> values) {
  float lanes[kLanes<float>];
  store(values, lanes);
  COVEY_UNROLL
  for (Index i = 0; i < kLanes<float>; i += kLanes<double>) {
    add_to(sums + i, load_as_double(lanes + i));
  }
}

template <class T>
HWY_FLATTEN double sum(std::span<const T> values) {
  // Two sums take turns, so that neither waits for its own last addition.
  Vec<double> even = broadcast(0.0), odd = even;
  const Index count = std::ssize(values);
  Index i = 0;
  for (; i + 2 * kLanes<double> <= count; i += 2 * kLanes<double>) {
    even += load_as_double(values.data() + i);
    odd += load_as_double(values.data() + i + kLanes<double>);
  }
  for (; i < count; i += kLanes<double>) even += load_as_double(values.data() + i, count - i);
  return sum_of_lanes(even + odd);
}

/// For each byte, the positions of its set bits, one a byte.
constexpr auto kSetBits = [] {
  std::array<std::array<RowNumber, 8>, 256> table{};
  for (int byte = 0; byte < 256; ++byte) {
    for (int bit = 0, count = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) table[byte][count++] = bit;
    }
  }
  return table;
}();

// Highway 1.0's Compress copies its whole table on every call.
template <class T>
HWY_FLATTEN Selection select_above(std::span<const T> weights, T threshold, RowNumber* selected) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  Index count = 0;
  Vec<T> total = broadcast<T>(0);
  for_vectors(weights, [&](Index i, Vec<T> weight) HWY_ATTR {
    total += weight;
    std::uint8_t bits[8];
    hn::StoreMaskBits(Tag<T>(), weight > broadcast(threshold), bits);
    COVEY_UNROLL
    for (Index part = 0; part < (kLanes<T> + 7) / 8; ++part) {
      const auto numbers =
          std::bit_cast<std::uint64_t>(kSetBits[bits[part]]) + (i + 8 * part) * kEachByte;
      std::memcpy(selected + count, &numbers, std::min<Index>(kLanes<T>, 8));
      count += hwy::PopCount(bits[part]);
    }
  });
  return {count, sum_of_lanes(total)};
}

/// The sum of column `a`, and of its products with `kCount` columns from `first` on.
template <int kCount, class T>
HWY_INLINE void add_column_products(MatrixView<T> columns, std::span<const T> weights,
                                    const T* shift, Index a, Index first, double* sum,
                                    double* products) {
  Vec<T> total = broadcast<T>(0), totals[kCount];
  COVEY_UNROLL
  for (int b = 0; b < kCount; ++b) totals[b] = total;
  for_vectors(weights, [&](Index i, Vec<T> weight) HWY_ATTR {
    const auto weighted = weight * (load(columns.row(a) + i) - broadcast(shift[a]));
    total += weighted;
    COVEY_UNROLL
    for (int b = 0; b < kCount; ++b) {
      const auto gap = load(columns.row(first + b) + i) - broadcast(shift[first + b]);
      totals[b] = hn::MulAdd(weighted, gap, totals[b]);
    }
  });
  if (sum != nullptr) *sum += sum_of_lanes(total);
  COVEY_UNROLL
  for (int b = 0; b < kCount; ++b) products[b] += sum_of_lanes(totals[b]);
}

/// The sums and the squares of `kCount` columns from `first` on.
template <int kCount, class T>
HWY_INLINE void add_column_squares(MatrixView<T> columns, std::span<const T> weights,
                                   const MomentSums<T>& moments, Index first) {
  Vec<T> sums[kCount], squares[kCount];
  COVEY_UNROLL
  for (int c = 0; c < kCount; ++c) sums[c] = squares[c] = broadcast<T>(0);
  for_vectors(weights, [&](Index i, Vec<T> weight) HWY_ATTR {
    COVEY_UNROLL
    for (int c = 0; c < kCount; ++c) {
      const auto gap = load(columns.row(first + c) + i) - broadcast(moments.shift[first + c]);
      const auto weighted = weight * gap;
      sums[c] += weighted;
      squares[c] = hn::MulAdd(weighted, gap, squares[c]);
    }
  });
  COVEY_UNROLL
  for (int c = 0; c < kCount; ++c) {
    moments.sums[first + c] += sum_of_lanes(sums[c]);
    moments.products[first + c] += sum_of_lanes(squares[c]);
  }
}

template <class T>
HWY_FLATTEN void add_column_moments(MatrixView<T> columns, std::span<const T> weights,
                                    const MomentSums<T>& moments) {
  if (moments.diagonal) {
    for_tiles<4>(columns.rows(), [&](auto size, Index first) HWY_ATTR {
      add_column_squares<size()>(columns, weights, moments, first);
    });
    return;
  }
  for (Index a = 0; a < columns.rows(); ++a) {
    for_tiles<4>(a + 1, [&](auto size, Index first) HWY_ATTR {
      add_column_products<size()>(columns, weights, moments.shift, a, first,
                                  first == 0 ? moments.sums + a : nullptr,
                                  moments.products + a * moments.width + first);
    });
  }
}

/// The sums, and the squares if `kSquares`, of `kCount` vectors of columns from `first` on.
/// `keep(n, column, gap, weighted gap)` sees each vector of the n-th selected row.
template <int kCount, bool kSquares, class T, class Keep>
HWY_INLINE void add_row_sums(MatrixView<T> rows, const T* weights,
                             std::span<const RowNumber> selected, const MomentSums<T>& moments,
                             Index first, const Keep& keep) {
  Vec<T> shift[kCount], sums[kCount], squares[kCount];
  COVEY_UNROLL
  for (int v = 0; v < kCount; ++v) {
    shift[v] = load(moments.shift + first + v * kLanes<T>);
    sums[v] = squares[v] = broadcast<T>(0);
  }
  for (Index n = 0; n < std::ssize(selected); ++n) {
    const T* row = rows.row(selected[n]) + first;
    const auto weight = broadcast(weights[selected[n]]);
    COVEY_UNROLL
    for (int v = 0; v < kCount; ++v) {
      const auto gap = load(row + v * kLanes<T>) - shift[v];
      const auto weighted = weight * gap;
      sums[v] += weighted;
      squares[v] = hn::MulAdd(weighted, gap, squares[v]);
      keep(n, first + v * kLanes<T>, gap, weighted);
    }
  }
  COVEY_UNROLL
  for (int v = 0; v < kCount; ++v) {
    add_to(moments.sums + first + v * kLanes<T>, sums[v]);
    if (kSquares) add_to(moments.products + first + v * kLanes<T>, squares[v]);
  }
}

/// Rows of a scatter tile. With 3 vectors, its sums take three quarters of the registers.
constexpr int kScatterRows = kRegisters / 4;

template <int kCount, class T>
HWY_INLINE void add_scatter_tile(const T* weighted, const T* gaps, Index count, Index width,
                                 double* products) {
  Vec<T> sums[kScatterRows][kCount];
  COVEY_UNROLL
  for (int a = 0; a < kScatterRows; ++a) {
    COVEY_UNROLL
    for (int v = 0; v < kCount; ++v) sums[a][v] = broadcast<T>(0);
  }
  for (Index n = 0; n < count; ++n) {
    Vec<T> gap[kCount];
    COVEY_UNROLL
    for (int v = 0; v < kCount; ++v) gap[v] = load(gaps + n * width + v * kLanes<T>);
    COVEY_UNROLL
    for (int a = 0; a < kScatterRows; ++a) {
      const auto factor = broadcast(weighted[n * width + a]);
      COVEY_UNROLL
      for (int v = 0; v < kCount; ++v) sums[a][v] = hn::MulAdd(factor, gap[v], sums[a][v]);
    }
  }
  COVEY_UNROLL
  for (int a = 0; a < kScatterRows; ++a) {
    COVEY_UNROLL
    for (int v = 0; v < kCount; ++v) add_to(products + a * width + v * kLanes<T>, sums[a][v]);
  }
}

template <class T>
HWY_FLATTEN void add_row_moments(MatrixView<T> rows, Index d, const T* weights,
                                 std::span<const RowNumber> selected, const MomentSums<T>& moments,
                                 T* scratch) {
  const Index vectors = divide_up(d, kLanes<T>);
  if (moments.diagonal) {
    for_tiles<4>(vectors, [&](auto size, Index first) HWY_ATTR {
      add_row_sums<size(), true>(rows, weights, selected, moments, first * kLanes<T>,
                                 [](Index, Index, Vec<T>, Vec<T>) HWY_ATTR {});
    });
    return;
  }
  const Index width = moments.width;
  for (Index begin = 0; begin < std::ssize(selected); begin += kScatterBatch) {
    const Index count = std::min(kScatterBatch, std::ssize(selected) - begin);
    T* gaps = scratch;
    T* weighted_gaps = scratch + count * width;
    const auto keep = [=](Index n, Index c, Vec<T> gap, Vec<T> weighted) HWY_ATTR {
      store(gap, gaps + n * width + c);
      store(weighted, weighted_gaps + n * width + c);
    };
    for_tiles<2>(divide_up(round_up(d, kScatterRows), kLanes<T>),
                 [&](auto size, Index first) HWY_ATTR {
                   add_row_sums<size(), false>(rows, weights, selected.subspan(begin, count),
                                               moments, first * kLanes<T>, keep);
                 });
    for (Index a = 0; a < d; a += kScatterRows) {
      const Index needed = std::min(vectors, divide_up(a + kScatterRows, kLanes<T>));
      for_tiles<3>(needed, [&](auto size, Index first) HWY_ATTR {
        const Index c = first * kLanes<T>;
        add_scatter_tile<size()>(weighted_gaps + a, gaps + c, count, width,
                                 moments.products + a * width + c);
      });
    }
  }
}

HWY_FLATTEN double dot(std::span<const double> left, const double* right) {
  Vec<double> total = broadcast(0.0);
  for_vectors(left, [&](Index i, Vec<double> values) HWY_ATTR {
    const Index count = std::min(kLanes<double>, std::ssize(left) - i);
    total = hn::MulAdd(values, load_first(Tag<double>(), right + i, count), total);
  });
  return sum_of_lanes(total);
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

template <class T>
double sum(std::span<const T> values) {
  return COVEY_DISPATCH(sum<T>)(values);
}

double dot(std::span<const double> left, const double* right) {
  return COVEY_DISPATCH(dot)(left, right);
}

template <class T>
Selection select_above(std::span<const T> weights, T threshold, RowNumber* selected) {
  return COVEY_DISPATCH(select_above<T>)(weights, threshold, selected);
}

template <class T>
void add_column_moments(MatrixView<T> columns, std::span<const T> weights,
                        const MomentSums<T>& moments) {
  COVEY_DISPATCH(add_column_moments<T>)(columns, weights, moments);
}

template <class T>
void add_row_moments(MatrixView<T> rows, Index d, const T* weights,
                     std::span<const RowNumber> selected, const MomentSums<T>& moments,
                     T* scratch) {
  COVEY_DISPATCH(add_row_moments<T>)(rows, d, weights, selected, moments, scratch);
}

#define COVEY_INSTANTIATE(T)                                                                 \
  template double sum(std::span<const T>);                                                   \
  template Selection select_above(std::span<const T>, T, RowNumber*);                        \
  template void add_column_moments(MatrixView<T>, std::span<const T>, const MomentSums<T>&); \
  template void add_row_moments(MatrixView<T>, Index, const T*, std::span<const RowNumber>,  \
                                const MomentSums<T>&, T*);
COVEY_INSTANTIATE(float)
COVEY_INSTANTIATE(double)

}  // namespace covey::kernels
#endif
