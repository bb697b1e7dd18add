#include "kernels/chain_tables.h"

#include <algorithm>
#include <cmath>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/chain_tables.cpp"
#include <hwy/foreach_target.h>

#include "kernels/chain-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {
namespace chain {

HWY_INLINE V not_nan(V x) { return hn::IfThenElse(hn::IsNaN(x), broadcast(kLogZero), x); }

/// A peak that can be subtracted: -infinity minus itself is NaN.
HWY_INLINE V subtractable(V peak) { return hn::IfThenZeroElse(peak == broadcast(kLogZero), peak); }

}  // namespace chain

void take_logs(std::span<double> values) {
  using namespace chain;
  const Index count = std::ssize(values);
  Index i = 0;
  for (; i + kWidth <= count; i += kWidth) store(fast_log(load(&values[i])), &values[i]);
  const V rest = load_first(Tag<double>(), values.data() + i, count - i);
  store_first(Tag<double>(), fast_log(rest), values.data() + i, count - i);
}

void take_out_peaks(MatrixSpan<double> table, Index columns, bool exponentiate, double* peaks) {
  using namespace chain;
  for (Index i = 0; i < columns; i += kWidth) store(broadcast(kLogZero), peaks + i);
  for (Index j = 0; j < table.rows(); ++j) {
    for (Index i = 0; i < columns; i += kWidth) {
      store(hn::Max(load(peaks + i), not_nan(load(&table(j, i)))), peaks + i);
    }
  }
  for (Index i = 0; i < columns; i += kWidth) store(subtractable(load(peaks + i)), peaks + i);
  for (Index j = 0; j < table.rows(); ++j) {
    for (Index i = 0; i < columns; i += kWidth) {
      const V relative = not_nan(load(&table(j, i))) - load(peaks + i);
      store(exponentiate ? exp_no_overflow(relative) : relative, &table(j, i));
    }
  }
}

void normalize_rows(MatrixSpan<double> table, bool exponentiate) {
  using namespace chain;
  for (Index r = 0; r < table.rows(); ++r) {
    double* row = table.row(r);
    if (exponentiate) {
      V peak = broadcast(kLogZero);
      for (Index j = 0; j < table.cols(); j += kWidth) peak = hn::Max(peak, load(row + j));
      peak = subtractable(hn::MaxOfLanes(Tag<double>(), peak));
      for (Index j = 0; j < table.cols(); j += kWidth) {
        store(exp_no_overflow(load(row + j) - peak), row + j);
      }
    }
    V sums = broadcast(0.0);
    for (Index j = 0; j < table.cols(); j += kWidth) sums = sums + load(row + j);
    const double sum = sum_of_lanes(sums);
    const V factor = broadcast(sum > 0 ? 1 / sum : 0);
    for (Index j = 0; j < table.cols(); j += kWidth) store(load(row + j) * factor, row + j);
  }
}

void copy_columns(MatrixView<double> table, Index columns, double* to) {
  using namespace chain;
  const double* const end = to + table.rows() * columns;
  for (Index r = 0; r < table.rows(); ++r, to += columns) {
    for (Index j = 0; j < columns; j += kWidth) {
      // What spills over a row's end is overwritten by the next row.
      if (to + j + kWidth <= end) {
        store(load(&table(r, j)), to + j);
      } else {
        store_first(Tag<double>(), load(&table(r, j)), to + j, std::min(kWidth, columns - j));
      }
    }
  }
}

void add_rows(MatrixView<double> table, const std::int32_t* targets, double* sums) {
  using namespace chain;
  if (table.cols() == kWidth) {
    for (Index r = 0; r < table.rows(); ++r) {
      double* sum = sums + targets[r] * kWidth;
      store(load(sum) + load(table.data() + r * kWidth), sum);
    }
    return;
  }
  for (Index r = 0; r < table.rows(); ++r) {
    double* sum = sums + targets[r] * table.cols();
    const double* later = sums + targets[std::min(r + 4, table.rows() - 1)] * table.cols();
    for (Index j = 0; j < table.cols(); j += kWidth) {
      __builtin_prefetch(later + j);
      store(load(sum + j) + load(&table(r, j)), sum + j);
    }
  }
}

// Plain loops, which the compiler vectorises for each target and type.
template <class T>
bool read_symbols(std::span<const T> values, std::int32_t count, double missing,
                  std::int32_t* symbols) {
  const Index size = std::ssize(values);
  std::int32_t unusual = 0;
  if constexpr (std::is_integral_v<T>) {
    using Wide = std::make_unsigned_t<std::common_type_t<T, std::int32_t>>;
    Wide greatest = 0;  // a negative value is a huge one
    for (Index i = 0; i < size; ++i) {
      symbols[i] = static_cast<std::int32_t>(values[i]);
      greatest = std::max(greatest, static_cast<Wide>(values[i]));
    }
    const auto limit = static_cast<Wide>(count) + (missing == count ? 1 : 0);
    if (greatest < limit && !(missing >= 0 && missing < count)) return true;
  }
  for (Index i = 0; i < size; ++i) {
    const auto value = static_cast<double>(values[i]);
    const bool absent = std::isnan(value) || value == missing;
    const auto symbol = static_cast<std::int32_t>(value >= 0 && value < count ? value : 0);
    symbols[i] = absent ? count : symbol;
    unusual |= !absent && symbol != value;
  }
  return unusual == 0;
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

void take_logs(std::span<double> values) { COVEY_DISPATCH(take_logs)(values); }

void take_out_peaks(MatrixSpan<double> table, Index columns, bool exponentiate, double* peaks) {
  COVEY_DISPATCH(take_out_peaks)(table, columns, exponentiate, peaks);
}

void normalize_rows(MatrixSpan<double> table, bool exponentiate) {
  COVEY_DISPATCH(normalize_rows)(table, exponentiate);
}

void copy_columns(MatrixView<double> table, Index columns, double* to) {
  COVEY_DISPATCH(copy_columns)(table, columns, to);
}

void add_rows(MatrixView<double> table, const std::int32_t* targets, double* sums) {
  COVEY_DISPATCH(add_rows)(table, targets, sums);
}

template <class T>
bool read_symbols(std::span<const T> values, std::int32_t count, double missing,
                  std::int32_t* symbols) {
  return COVEY_DISPATCH(read_symbols<T>)(values, count, missing, symbols);
}

template bool read_symbols(std::span<const float>, std::int32_t, double, std::int32_t*);
template bool read_symbols(std::span<const double>, std::int32_t, double, std::int32_t*);
template bool read_symbols(std::span<const std::uint8_t>, std::int32_t, double, std::int32_t*);
template bool read_symbols(std::span<const std::int16_t>, std::int32_t, double, std::int32_t*);
template bool read_symbols(std::span<const std::int32_t>, std::int32_t, double, std::int32_t*);
template bool read_symbols(std::span<const std::int64_t>, std::int32_t, double, std::int32_t*);

}  // namespace covey::kernels
#endif
