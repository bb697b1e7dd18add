#include "mixture/arena.h"

#include <numeric>

#include "emissions/arrays.h"
#include "emissions/probabilities.h"

namespace covey {
namespace {

/// One-hot vectors, or random signs of the same length where a column has many symbols.
Matrix<float> embed_symbols(const DenseView& data, const CategoricalEmission& model) {
  constexpr Index kMaxWidth = 8;
  Index total_width = 0;
  for (const auto& column : model.probabilities) total_width += std::min(column.cols(), kMaxWidth);
  Matrix<float> points(data.rows(), total_width);
  Random random(0);
  for (Index c = 0, first = 0; c < data.cols(); ++c) {
    const Index n_symbols = model.probabilities[c].cols();
    const Index width = std::min(n_symbols, kMaxWidth);
    Matrix<float> codes(n_symbols + 1, width);
    for (Index at = 0; at < n_symbols * width; ++at) {
      codes.data()[at] = n_symbols > width          ? (random.below(2) - 0.5F) * 0.7F
                         : at / width == at % width ? 1
                                                    : 0;
      codes(n_symbols, at % width) += codes.data()[at] / n_symbols;  // for a missing value
    }
    data.visit([&](auto rows) {
      for (Index i = 0; i < rows.rows(); ++i) {
        const Index symbol = std::isnan(rows(i, c)) ? n_symbols : static_cast<Index>(rows(i, c));
        std::copy_n(codes.row(symbol), width, points.row(i) + first);
      }
    });
    first += width;
  }
  return points;
}

/// Square roots, whose noise is the same at every rate.
Matrix<float> embed_counts(const DenseView& data, const ColumnSummary& columns) {
  Matrix<float> points(data.rows(), data.cols());
  data.visit([&](auto rows) {
    for (Index i = 0; i < rows.rows(); ++i) {
      for (Index c = 0; c < rows.cols(); ++c) {
        points(i, c) =
            static_cast<float>(std::sqrt(std::isnan(rows(i, c)) ? columns.means[c] : rows(i, c)));
      }
    }
  });
  return points;
}

/// The positions of `values`, from the least to the largest.
std::vector<Label> ranking(const std::vector<double>& values) {
  std::vector<Label> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Label j) { return values[j]; });
  return order;
}

}  // namespace

Arena::Arena(const MixtureProblem& problem) : problem_(problem), rows_(problem.rows()) {}

Arena::Arena(Arena& all, const std::vector<Label>& groups, Index count) : Arena(all.problem_) {
  const Index k = problem_.options().n_components;
  std::vector<double> group_weights(k);
  for (Index i = 0; i < rows_.size(); ++i) group_weights[groups[i]] += rows_.weight(i);
  // Systematic sampling within each group. Half the rows go by weight, and half equally to groups.
  std::vector<double> spacing(k), due(k);
  Random random(problem_.options().seed, 1);
  for (Index j = 0; j < k; ++j) {
    spacing[j] =
        group_weights[j] / (0.5 * count * (group_weights[j] / rows_.total_weight + 1.0 / k));
    due[j] = spacing[j] * (1 - random.uniform());
  }
  std::vector<Index> picked;
  for (Index i = 0; i < rows_.size(); ++i) {
    const Label j = groups[i];
    due[j] -= rows_.weight(i);
    if (due[j] > 0 || rows_.weight(i) == 0) continue;
    picked.push_back(i);
    sampled_weights_.push_back(std::max(rows_.weight(i), spacing[j]));
    // Uneven steps, so that no period in the rows' order is picked up.
    due[j] = std::max(due[j], -spacing[j]) + spacing[j] * (0.5 + random.uniform());
  }
  // A variational fit would take the sample's noise for evidence if it weighed as much as all rows.
  const double share =
      problem_.options().bayesian ? static_cast<double>(picked.size()) / rows_.size() : 1;
  scale(sampled_weights_, share * rows_.total_weight / kernels::sum<double>(sampled_weights_));
  sampled_rows_ =
      rows_.data.visit([&](auto rows) { return Matrix<double>(take_rows(rows, picked).view()); });
  points_ = take_rows(all.points().view(), picked);
  rows_ = {sampled_rows_, sampled_weights_};
}

Matrix<float> Arena::embed(const DenseView& rows) const {
  const auto gaussian = [&](const GaussianEmission& model) {
    ColumnSummary columns = problem_.columns();
    // A spherical model takes all columns to be in one unit.
    if (model.covariance_type == CovarianceType::spherical) {
      std::ranges::fill(columns.variances, std::ranges::max(columns.variances));
    }
    return standardized(rows, columns, problem_.executor());
  };
  return std::visit(
      Overloaded{gaussian,
                 [&](const PoissonEmission&) { return embed_counts(rows, problem_.columns()); },
                 [&](const CategoricalEmission& model) { return embed_symbols(rows, model); }},
      problem_.blank().components);
}

const Matrix<float>& Arena::points() {
  if (!points_) points_ = embed(rows_.data);
  return *points_;
}

Execution Arena::execution() const {
  return {problem_.executor().n_threads(), [this](const Progress& progress) {
            problem_.executor().report({"starting", progress.done, progress.total});
            return true;
          }};
}

std::vector<Label> Arena::kmeans_groups(double effort, std::uint64_t seed) {
  const Index k = problem_.options().n_components;
  if (k == 1) return std::vector<Label>(rows_.size());
  // EM moves the boundaries anyway, so k-means need not settle them.
  const KMeansOptions options{
      .n_clusters = k, .max_iter = 30, .tol = 1e-3, .effort = effort, .seed = seed};
  return fit_kmeans(points(), options, rows_.weights, execution()).labels;
}

std::vector<Label> Arena::nearest(const Matrix<float>& seeds) {
  return predict(KMeansModel{Matrix<double>(seeds.view())}, points(), execution());
}

MixtureModel Arena::start_from(const std::vector<Label>& groups) const {
  const MixtureModel& blank = problem_.blank();
  std::vector<Label> component_of(blank.n_components());
  std::iota(component_of.begin(), component_of.end(), 0);
  if (problem_.given().weights && !problem_.given().means) {
    // The largest group goes to the largest weight.
    std::vector<double> sizes(component_of.size());
    for (Index i = 0; i < rows_.size(); ++i) sizes[groups[i]] += rows_.weight(i);
    const std::vector<Label> by_size = ranking(sizes), by_weight = ranking(blank.weights);
    for (std::size_t rank = 0; rank < sizes.size(); ++rank)
      component_of[by_size[rank]] = by_weight[rank];
  }
  const auto assign = [&](Range block, MatrixSpan<double> shares) {
    for (Index i = 0; i < block.size(); ++i) shares(component_of[groups[block.begin + i]], i) = 1;
  };
  return problem_.model_from(collect_edited(blank, {}, rows_, assign, problem_.executor()),
                             problem_.given());
}

MixtureModel Arena::start_from(MixtureInit init, std::uint64_t seed) {
  const Index k = problem_.options().n_components;
  if (init == MixtureInit::kmeans || k == 1) return start_from(kmeans_groups(0, seed));
  if (init == MixtureInit::kmeans_plus_plus) {
    const std::vector<Index> seeds =
        kmeans_plus_plus(points(), k, seed, 0, rows_.weights, execution());
    return start_from(nearest(take_rows(points().view(), seeds)));
  }
  if (init == MixtureInit::random_from_data) {
    const KMeansOptions options{
        .n_clusters = k, .init = KMeansInit::random, .max_iter = 1, .effort = 0, .seed = seed};
    return start_from(fit_kmeans(points(), options, rows_.weights, execution()).labels);
  }
  const auto draw = [&](Range block, MatrixSpan<double> shares) {
    Random random(seed, block.begin);
    for (Index i = 0; i < block.size(); ++i) {
      double total = 0;
      for (Index j = 0; j < k; ++j) total += shares(j, i) = 1 - random.uniform();
      for (Index j = 0; j < k; ++j) shares(j, i) /= total;
    }
  };
  return problem_.model_from(collect_edited(problem_.blank(), {}, rows_, draw, problem_.executor()),
                             problem_.given());
}

MixtureModel Arena::start_from_given_means() {
  const MixtureModel& blank = problem_.blank();
  const Frozen& given = problem_.given();
  const bool needs_posterior = problem_.options().bayesian && !blank.posterior;
  if (given.weights && given.covariances && !needs_posterior) return blank;
  if (!given.covariances)
    return start_from(nearest(embed(std::get<GaussianEmission>(blank.components).means)));
  return problem_.model_from(collect(blank, rows_, problem_.executor()).statistics, given);
}

}  // namespace covey
