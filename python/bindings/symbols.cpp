// Numeric categories to their codes, which NumPy would do in many passes over the rows.
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "common.h"

namespace covey::python {
namespace {

/// One column's categories in rising order, each with its place in the given order.
template <class T>
class Codes {
 public:
  explicit Codes(std::span<const T> categories) {
    for (const T value : categories) {
      if (std::isnan(value)) throw nb::value_error("a category is NaN, which stands for missing");
      sorted_.emplace_back(value, static_cast<float>(sorted_.size()));
    }
    std::ranges::sort(sorted_);
  }

  /// NaN if the value is no category.
  float operator()(T value) const {
    // Categories mostly count up from the first, which spares the search.
    const double guess = static_cast<double>(value) - static_cast<double>(sorted_[0].first);
    auto found = sorted_.begin();
    if (guess >= 0 && guess < sorted_.size()) found += static_cast<Index>(guess);
    if (found->first != value) found = std::ranges::lower_bound(sorted_, value, {}, &Entry::first);
    return found != sorted_.end() && found->first == value
               ? found->second
               : std::numeric_limits<float>::quiet_NaN();
  }

 private:
  using Entry = std::pair<T, float>;
  std::vector<Entry> sorted_;
};

/// Also gives the flat place of the first value that is neither a category nor NaN, or -1.
template <class T>
auto encode(const MatrixIn<T>& given, const std::vector<VectorIn<T>>& categories) {
  const MatrixView<T> rows = view(given);
  if (std::ssize(categories) != rows.cols() ||
      std::ranges::any_of(categories, [](const auto& column) { return column.size() == 0; })) {
    throw nb::value_error("each column needs a list of categories");
  }
  std::vector<Codes<T>> columns;
  columns.reserve(categories.size());
  for (const VectorIn<T>& column : categories) columns.emplace_back(view(column));
  Matrix<float> codes(rows.rows(), rows.cols());
  Index stranger = -1;
  run(1, [&](auto&) {
    for (Index i = 0; i < rows.rows(); ++i) {
      for (Index c = 0; c < rows.cols(); ++c) {
        const float code = codes(i, c) = columns[c](rows(i, c));
        if (std::isnan(code) && stranger < 0 && !std::isnan(rows(i, c))) {
          stranger = i * rows.cols() + c;
        }
      }
    }
  });
  return std::pair(to_array(std::move(codes)), stranger);
}

const Bindings bindings([](nb::module_& m) {
  m.def("encode_integers", encode<std::int64_t>);
  m.def("encode_reals", encode<double>);
});

}  // namespace
}  // namespace covey::python
