#include "core/require.h"
#include "core/validate.h"
#include "covey/kmeans.h"
#include "kmeans/checks.h"
#include "kmeans/direct_search.h"
#include "kmeans/distance_table.h"
#include "kmeans/spatial_order.h"

namespace covey {
namespace {

Assignment label_rows(const KMeansModel& model, const DataView& data, Weights weights,
                      bool with_sse, const Execution& execution) {
  kmeans::check_model(model, data);
  const Executor executor(execution);
  if (auto direct = kmeans::assign_directly(model, data, weights, with_sse, executor)) {
    return std::move(*direct);
  }
  const kmeans::OrderedRows ordered(data, weights, model.metric, model.centers.rows(), {}, executor,
                                    model.centers);
  std::vector<Label> labels(data.rows());
  ordered.rows().assign(model.centers, labels.data(), nullptr);
  Assignment result{ordered.restore(std::move(labels))};
  if (with_sse) result.sse = ordered.original().sse(model.centers, result.labels.data());
  return result;
}

}  // namespace

std::vector<Label> predict(const KMeansModel& model, const DataView& data,
                           const Execution& execution) {
  return label_rows(model, data, {}, false, execution).labels;
}

Assignment assign(const KMeansModel& model, const DataView& data, Weights weights,
                  const Execution& execution) {
  return label_rows(model, data, weights, true, execution);
}

std::vector<double> squared_errors(const KMeansModel& model, const DataView& data,
                                   std::span<const Label> labels, const Execution& execution) {
  kmeans::check_model(model, data);
  const Index k = model.centers.rows();
  require<DataError>(std::ssize(labels) == data.rows(), "there are {} labels for {} rows",
                     labels.size(), data.rows());
  for (Index i = 0; i < data.rows(); ++i) {
    require<DataError>(labels[i] >= 0 && labels[i] < k, "row {} has label {}; expected 0 to {}", i,
                       labels[i], k - 1);
  }
  const Executor executor(execution);
  const auto rows = kmeans::make_rows(data, {}, model.metric, {}, executor, model.centers);
  rows->check_values();
  const Buffer<double> squares = rows->distances(model.centers, labels.data());
  return {squares.begin(), squares.end()};
}

template <class T>
void transform(const KMeansModel& model, const DataView& data, MatrixSpan<T> distances,
               const Execution& execution) {
  kmeans::check_model(model, data);
  check_shape(data);
  const Index k = model.centers.rows();
  require<ParameterError>(distances.rows() == data.rows() && distances.cols() == k,
                          "the place for the distances is {} x {}; expected {} x {}",
                          distances.rows(), distances.cols(), data.rows(), k);
  const Executor executor(execution);
  const kmeans::MetricData points(data, model.metric, executor);
  const auto copy = [&](Range rows, const DenseView& table) {
    table.visit([&](const auto& values) {
      // Rows with no padding go in one piece.
      const Index step = values.cols() == k ? rows.size() : 1;
      for (Index i = 0; i < rows.size(); i += step) {
        std::copy_n(values.row(i), step * k, distances.row(rows.begin + i));
      }
    });
  };
  kmeans::for_distance_tables(points.view(), model.centers, false, executor, copy);
}

template void transform(const KMeansModel&, const DataView&, MatrixSpan<float>, const Execution&);
template void transform(const KMeansModel&, const DataView&, MatrixSpan<double>, const Execution&);

}  // namespace covey
