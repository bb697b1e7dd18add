#include "kernels/direct.h"

#include <algorithm>
#include <limits>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/direct.cpp"
#include <hwy/foreach_target.h>

#include "kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace {

/// Gives each of `kCount` vectors an equal share of the lanes, in order, and adds its lanes into
/// that share. As many vectors as there are lanes thus leave their totals.
template <Index kCount, class V>
HWY_INLINE V fold(const V* vectors) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kCount > 1) {
    const V low = fold<kCount / 2>(vectors);
    const V high = fold<kCount / 2>(vectors + kCount / 2);
    return hn::ConcatEven(hn::DFromV<V>(), high, low) + hn::ConcatOdd(hn::DFromV<V>(), high, low);
  }
#endif
  return vectors[0];
}

/// One vector of rows, from `first` on, against `kPoints` points. Bit r of `to_prefetch` asks for
/// the row that will next take place r of a tile.
template <int kPoints, class T>
HWY_INLINE void direct_tile(RowSet<T> rows, Index first, Index last, MatrixView<T> points,
                            const Label* chosen, unsigned to_prefetch, T* table) {
  constexpr Index kRows = std::min<Index>(kLanes<T>, kRegisters / 8);
  constexpr Index kGroups = kLanes<T> / kRows;
  const Index cols = rows.cols;
  const Index ahead = kLanes<T> * cols + 1024 / sizeof(T);
  const T* point[kPoints];
  COVEY_UNROLL
  for (int p = 0; p < kPoints; ++p) point[p] = points.row(chosen[p]);
  Vec<T> groups[kPoints][kGroups];
  for (Index g = 0; g < kGroups; ++g) {
    const T* row[kRows];
    Vec<T> sums[kPoints][kRows];
    COVEY_UNROLL
    for (Index r = 0; r < kRows; ++r) {
      row[r] = rows.row(std::min(first + g * kRows + r, last));
      COVEY_UNROLL
      for (int p = 0; p < kPoints; ++p) sums[p][r] = broadcast(T{0});
    }
    const auto add = [&](Index j, const auto& read) HWY_ATTR __attribute__((always_inline)) {
      Vec<T> values[kRows];
      COVEY_UNROLL
      for (Index r = 0; r < kRows; ++r) {
        values[r] = read(row[r] + j);
        if ((to_prefetch >> r & 1) != 0) __builtin_prefetch(row[r] + j + ahead);
      }
      COVEY_UNROLL
      for (int p = 0; p < kPoints; ++p) {
        const Vec<T> coordinates = read(point[p] + j);
        COVEY_UNROLL
        for (Index r = 0; r < kRows; ++r) {
          const Vec<T> gap = values[r] - coordinates;
          sums[p][r] = hn::MulAdd(gap, gap, sums[p][r]);
        }
      }
    };
    Index j = 0;
    for (; j + kLanes<T> <= cols; j += kLanes<T>) {
      add(j, [](const T* from) HWY_ATTR { return load(from); });
    }
    if (j < cols) {
      add(j, [&](const T* from) HWY_ATTR { return load_first(Tag<T>(), from, cols - j); });
    }
    COVEY_UNROLL
    for (int p = 0; p < kPoints; ++p) groups[p][g] = fold<kRows>(sums[p]);
  }
  COVEY_UNROLL
  for (int p = 0; p < kPoints; ++p) store(fold<kGroups>(groups[p]), table + p * kBlockRows);
}

}  // namespace

template <class T>
void direct_distances(RowSet<T> rows, Range range, MatrixView<T> points,
                      std::span<const Label> chosen, T* table) {
  constexpr int kMostPoints = 5;
  // The tiles of points share the prefetching out, so that memory is busy all the time.
  const Index n_tiles = divide_up(std::ssize(chosen), kMostPoints);
  const unsigned share = n_tiles == 1 ? 0b1111 : n_tiles < 4 ? 0b0101 : 0b0001;
  for (Index i = 0; i < range.size(); i += kLanes<T>) {
    unsigned to_prefetch = share;
    for_even_tiles<kMostPoints>(std::ssize(chosen), [&](auto size, Index p) HWY_ATTR {
      direct_tile<size()>(rows, range.begin + i, range.end - 1, points, &chosen[p], to_prefetch,
                          table + p * kBlockRows + i);
      to_prefetch <<= 1;
    });
  }
}

template <class T>
bool nearest_in_table(const T* table, Index k, Index rows, T factor, T floor, Label* labels) {
  T found[kBlockRows];
  bool unsure = false;
  for (Index i = 0; i < rows; i += kLanes<T>) {
    Vec<T> least = broadcast(std::numeric_limits<T>::infinity());
    Vec<T> next = least;
    Vec<T> label = broadcast(T{0});
    for (Index c = 0; c < k; ++c) {
      const Vec<T> distance = load(table + c * kBlockRows + i);
      const auto wins = hn::Lt(distance, least);
      next = hn::Min(next, hn::IfThenElse(wins, least, distance));
      least = hn::IfThenElse(wins, distance, least);
      label = hn::IfThenElse(wins, broadcast(static_cast<T>(c)), label);
    }
    // A row with NaN has no least distance, and so is not sure.
    const auto sure = hn::Gt(next, hn::MulAdd(least, broadcast(factor), broadcast(floor)));
    store(hn::IfThenElse(sure, label, broadcast(T{kUnsure})), found + i);
    unsure |= !hn::AllTrue(Tag<T>(), sure);
  }
  std::copy_n(found, rows, labels);
  return unsure;
}

template <class T>
bool take_roots(T* table, Index k, Index rows, T floor) {
  const Vec<T> infinity = broadcast(std::numeric_limits<T>::infinity());
  auto in_range = hn::Eq(infinity, infinity);
  for (Index c = 0; c < k; ++c) {
    for (Index i = 0; i < rows; i += kLanes<T>) {
      const Vec<T> square = load(table + c * kBlockRows + i);
      in_range = hn::And(in_range, hn::And(hn::Gt(square, broadcast(floor)), square < infinity));
      store(hn::Sqrt(square), table + c * kBlockRows + i);
    }
  }
  return hn::AllTrue(Tag<T>(), in_range);
}

/// `whole` is the number of columns before the last vector, a constant where it is small.
template <class T, class Whole>
HWY_INLINE void pair_tiles(RowSet<T> rows, std::span<const Index> chosen,
                           MatrixView<double> centers, const Label* firsts, Whole whole,
                           double* to_first, double* to_next) {
  constexpr Index kStep = kLanes<double>;
  constexpr Index kAhead = 1024;  // about as far as the caller's next block
  const Index cols = rows.cols;
  const Index count = std::ssize(chosen);
  for (Index i = 0; i < count; i += kStep) {
    Vec<double> sums[2][kStep];
    COVEY_UNROLL
    for (Index r = 0; r < kStep; ++r) {
      const Index at = std::min(i + r, count - 1);
      const T* row = rows.row(chosen[at]);
      const double* first = centers.data() + firsts[at] * cols;
      const double* sides[2] = {first, first + cols};
      __builtin_prefetch(row + whole + kAhead);
      const Vec<double> rest = load_as_double(row + whole, cols - whole);
      COVEY_UNROLL
      for (int side = 0; side < 2; ++side) {
        const auto gap = rest - load_as_double(sides[side] + whole, cols - whole);
        sums[side][r] = gap * gap;
      }
      for (Index j = 0; j < whole; j += kStep) {
        if (j % 8 == 0) __builtin_prefetch(row + j + kAhead);
        COVEY_UNROLL
        for (int side = 0; side < 2; ++side) {
          const auto gap = load_as_double(row + j) - load(sides[side] + j);
          sums[side][r] = hn::MulAdd(gap, gap, sums[side][r]);
        }
      }
    }
    store(fold<kStep>(sums[0]), to_first + i);
    store(fold<kStep>(sums[1]), to_next + i);
  }
}

template <class T>
void pair_distances(RowSet<T> rows, std::span<const Index> chosen, MatrixView<double> centers,
                    const Label* firsts, double* to_first, double* to_next) {
  constexpr Index kStep = kLanes<double>;
  const auto run = [&](auto whole) HWY_ATTR {
    pair_tiles(rows, chosen, centers, firsts, whole, to_first, to_next);
  };
  const Index vectors = (rows.cols - 1) / kStep;
  if (vectors == 0) return run(std::integral_constant<Index, 0>());
  if (vectors == 1) return run(std::integral_constant<Index, kStep>());
  if (vectors == 2) return run(std::integral_constant<Index, 2 * kStep>());
  run(vectors * kStep);
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

template <class T>
void direct_distances(RowSet<T> rows, Range range, MatrixView<T> points,
                      std::span<const Label> chosen, T* table) {
  COVEY_DISPATCH(direct_distances<T>)(rows, range, points, chosen, table);
}

template <class T>
bool nearest_in_table(const T* table, Index k, Index rows, T factor, T floor, Label* labels) {
  return COVEY_DISPATCH(nearest_in_table<T>)(table, k, rows, factor, floor, labels);
}

template <class T>
bool take_roots(T* table, Index k, Index rows, T floor) {
  return COVEY_DISPATCH(take_roots<T>)(table, k, rows, floor);
}

template <class T>
void pair_distances(RowSet<T> rows, std::span<const Index> chosen, MatrixView<double> centers,
                    const Label* firsts, double* to_first, double* to_next) {
  COVEY_DISPATCH(pair_distances<T>)(rows, chosen, centers, firsts, to_first, to_next);
}

#define COVEY_INSTANTIATE(T)                                                                   \
  template void direct_distances(RowSet<T>, Range, MatrixView<T>, std::span<const Label>, T*); \
  template bool nearest_in_table(const T*, Index, Index, T, T, Label*);                        \
  template bool take_roots(T*, Index, Index, T);                                               \
  template void pair_distances(RowSet<T>, std::span<const Index>, MatrixView<double>,          \
                               const Label*, double*, double*)
COVEY_INSTANTIATE(float);
COVEY_INSTANTIATE(double);

}  // namespace covey::kernels
#endif
