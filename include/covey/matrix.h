#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "covey/error.h"

namespace covey {

using Index = std::ptrdiff_t;
using Label = std::int32_t;

/// A read-only, contiguous, row-major matrix that someone else owns.
template <class T>
class MatrixView {
 public:
  using Value = T;

  MatrixView() = default;
  MatrixView(const T* data, Index rows, Index cols) : data_(data), rows_(rows), cols_(cols) {}

  const T* data() const { return data_; }
  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index size() const { return rows_ * cols_; }
  const T* row(Index i) const { return data_ + i * cols_; }
  const T& operator()(Index i, Index j) const { return row(i)[j]; }
  MatrixView slice(Index begin, Index end) const { return {row(begin), end - begin, cols_}; }

 private:
  const T* data_ = nullptr;
  Index rows_ = 0;
  Index cols_ = 0;
};

/// A writable, contiguous, row-major matrix that someone else owns: the place for a large result.
template <class T>
class MatrixSpan : public MatrixView<T> {
 public:
  MatrixSpan() = default;
  MatrixSpan(T* data, Index rows, Index cols) : MatrixView<T>(data, rows, cols) {}

  T* data() const { return const_cast<T*>(MatrixView<T>::data()); }
  T* row(Index i) const { return data() + i * this->cols(); }
  T& operator()(Index i, Index j) const { return row(i)[j]; }
};

/// A row-major matrix that owns its values.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index cols, T fill = T{})
      : values_(rows * cols, fill), rows_(rows), cols_(cols) {}
  /// `values` holds rows x cols entries, row after row.
  Matrix(Index rows, Index cols, std::vector<T> values)
      : values_(std::move(values)), rows_(rows), cols_(cols) {
    if (std::ssize(values_) != rows * cols) {
      throw ParameterError("a matrix was given another number of values than rows x cols");
    }
  }
  template <class From>
  explicit Matrix(MatrixView<From> source)
      : values_(source.data(), source.data() + source.size()),
        rows_(source.rows()),
        cols_(source.cols()) {}

  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index size() const { return rows_ * cols_; }
  T* row(Index i) { return data() + i * cols_; }
  const T* row(Index i) const { return data() + i * cols_; }
  T& operator()(Index i, Index j) { return row(i)[j]; }
  const T& operator()(Index i, Index j) const { return row(i)[j]; }
  std::span<T> values() { return values_; }
  std::span<const T> values() const { return values_; }

  MatrixView<T> view() const { return {data(), rows_, cols_}; }
  MatrixSpan<T> span() { return {data(), rows_, cols_}; }
  operator MatrixView<T>() const { return view(); }

  bool operator==(const Matrix&) const = default;

 private:
  std::vector<T> values_;
  Index rows_ = 0;
  Index cols_ = 0;
};

/// A read-only matrix in compressed sparse row form. The columns of a row are strictly increasing.
template <class T>
struct CsrView {
  using Value = T;

  std::span<const T> values;
  std::span<const std::int32_t> columns;
  std::span<const std::int64_t> row_starts;  ///< rows + 1 offsets into `values` and `columns`
  Index n_cols = 0;

  Index rows() const { return std::ssize(row_starts) - 1; }
  Index cols() const { return n_cols; }
};

/// A view of any one of several kinds, so that a function that takes data is not a template.
template <class... Views>
class AnyView {
 public:
  template <class View>
    requires std::is_constructible_v<std::variant<Views...>, View>
  AnyView(View view) : view_(view) {}
  template <class T>
  AnyView(const Matrix<T>& matrix) : view_(matrix.view()) {}
  template <class... Fewer>
  AnyView(const AnyView<Fewer...>& other)
      : view_(other.visit([](auto view) { return std::variant<Views...>(view); })) {}

  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    return std::visit(std::forward<Visitor>(visitor), view_);
  }
  Index rows() const {
    return visit([](const auto& view) { return view.rows(); });
  }
  Index cols() const {
    return visit([](const auto& view) { return view.cols(); });
  }

 private:
  std::variant<Views...> view_;
};

/// Dense rows in float32 or float64.
using DenseView = AnyView<MatrixView<float>, MatrixView<double>>;
/// Dense or sparse rows in float32 or float64.
using DataView = AnyView<MatrixView<float>, MatrixView<double>, CsrView<float>, CsrView<double>>;

/// One weight for each row. Empty means 1 for all.
using Weights = std::span<const double>;

}  // namespace covey
