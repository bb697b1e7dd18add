#include "mixture/moves.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "emissions/arrays.h"
#include "kernels/gaussian_density.h"

namespace covey {
namespace {

/// Rows that are enough to place a cut.
constexpr Index kRowsForCut = 500;

/// The log-likelihood gained per row by two normal halves over one whole, for values of which a
/// `share` lie in one half, with `within` of their variance left in the halves. It is raised so
/// that normal values gain nothing, since EM will soften the cut.
double gain_of_halves(double share, double within) {
  const auto gain = [](double p, double left) {
    return p * std::log(p) + (1 - p) * std::log(1 - p) - 0.5 * std::log(left);
  };
  return gain(share, std::max(within, 1e-6)) - gain(0.5, 1 - 2 / std::numbers::pi);
}

/// What whitens an arena's points under the components' average covariance. Empty unless those are
/// full or tied, and there are enough of them that two merged groups do not set the average.
Matrix<double> common_whitener(const MixtureModel& model, const ColumnSummary& columns) {
  const auto* gaussian = std::get_if<GaussianEmission>(&model.components);
  if (gaussian == nullptr || is_diagonal(gaussian->covariance_type) || model.n_components() < 3)
    return {};
  const Index d = model.n_features();
  Matrix<double> average(d, d);
  for (Index j = 0; j < model.n_components(); ++j) {
    const double* covariance = gaussian->covariances.row(gaussian->covariance_of(j));
    for (Index at = 0; at < d * d; ++at) average.data()[at] += model.weights[j] * covariance[at];
  }
  const auto unit = [&](Index c) {
    return std::sqrt(std::max(columns.variances[c], columns.spreads[c]));
  };
  for (Index at = 0; at < d * d; ++at) average.data()[at] /= unit(at / d) * unit(at % d);
  // Keeps the points' float rounding from being blown up in a flat direction.
  for (Index c = 0; c < d; ++c) average(c, c) += 1e-8;
  return kernels::invert_cholesky(average.data(), d) ? average : Matrix<double>();
}

Matrix<float> transformed(const Matrix<double>& lower, const Matrix<float>& points) {
  const Index d = points.cols();
  std::vector<float> packed(d * (d + 1) / 2);
  kernels::pack_lower(lower.data(), d, packed.data());
  Matrix<float> columns(d, table_width(points.rows())), whitened = columns,
                                                        result(points.rows(), d);
  kernels::load_columns<float>(points, nullptr, columns.span());
  kernels::whiten<float>(columns, points.rows(), packed.data(), whitened.span());
  kernels::transpose(whitened.data(), whitened.cols(), d, points.rows(), result.data(), d);
  return result;
}

}  // namespace

Moves::Moves(Arena& arena, const MixtureModel& model, std::uint64_t seed)
    : arena_(arena),
      model_(model),
      seed_(seed),
      whitener_(common_whitener(model, arena.problem().columns())),
      memberships_(arena.rows().size()),
      losses_(model.n_components()) {
  const Index k = model.n_components();
  const auto rank_components = [&](Range block, MatrixView<double> probabilities) {
    for (Index i = 0; i < block.size(); ++i) {
      Label first = 0, second = 1;
      for (Label j = 1; j < k; ++j) {
        if (probabilities(j, i) > probabilities(second, i)) second = j;
        if (probabilities(second, i) > probabilities(first, i)) std::swap(first, second);
      }

      const double rest = std::max({1 - probabilities(first, i), probabilities(second, i), 1e-300});
      memberships_[block.begin + i] = {first, second, rest};
    }
  };
  for_probabilities(model, arena.rows().data, rank_components, arena.problem().executor());

  for (Index i = 0; i < arena.rows().size(); ++i) {
    const Membership& row = memberships_[i];
    // The others' weights grow to make up for the one removed, which gives its probability back.
    losses_[row.first] -= arena.rows().weight(i) * (std::log(row.rest) + 1 - row.rest);
  }
}

double Moves::Cut::height(const float* point) const {
  return std::inner_product(normal.begin(), normal.end(), point, -threshold);
}

Moves::Cut Moves::best_cut(const Move& move) const {
  std::vector<Index> members;
  double total_weight = 0;
  for (Index i = 0; i < arena_.rows().size(); ++i) {
    const Membership& row = memberships_[i];
    if ((row.first == move.removed ? row.second : row.first) != move.split ||
        arena_.rows().weight(i) == 0)
      continue;
    members.push_back(i);
    total_weight += arena_.rows().weight(i);
  }
  if (members.size() < 4) return {{}, 0, -HUGE_VAL};
  Random random(seed_, move.split);
  for (Index i = 0; std::ssize(members) > kRowsForCut && i < kRowsForCut; ++i) {
    std::swap(members[i], members[i + random.below(std::ssize(members) - i)]);
  }
  members.resize(std::min(std::ssize(members), kRowsForCut));

  const Matrix<float> points = take_rows(arena_.points().view(), members);
  const KMeansOptions options{.n_clusters = 2,
                              .n_init = move.removed < 0 ? 1 : 3,
                              .max_iter = 8,
                              .effort = 0,
                              .seed = random.bits()};
  const auto cut_of = [&](const Matrix<float>& space, const Matrix<double>& metric) {
    return cut_between(fit_kmeans(space, options, {}, {1}).model.centers, metric, points);
  };
  Cut cut = cut_of(points, {});
  if (whitener_.size() > 0) {
    // Groups that lie side by side are apart only once their common shape is taken out.
    Cut other = cut_of(transformed(whitener_, points), whitener_);
    if (other.gain > cut.gain) cut = std::move(other);
  }
  cut.gain *= total_weight;
  return cut;
}

Moves::Cut Moves::cut_between(const Matrix<double>& centers, const Matrix<double>& whitener,
                              const Matrix<float>& points) {
  Cut cut{std::vector<double>(points.cols())};
  for (Index a = 0; a < points.cols(); ++a) {
    const double gap = centers(1, a) - centers(0, a);
    cut.threshold += gap * 0.5 * (centers(1, a) + centers(0, a));
    if (whitener.size() == 0) cut.normal[a] = gap;
    for (Index c = 0; whitener.size() > 0 && c <= a; ++c) cut.normal[c] += gap * whitener(a, c);
  }
  double counts[2] = {}, sums[2] = {}, squares = 0;
  for (Index i = 0; i < points.rows(); ++i) {
    const double height = cut.height(points.row(i));
    counts[height > 0] += 1;
    sums[height > 0] += height;
    squares += height * height;
  }
  if (std::min(counts[0], counts[1]) == 0) return {{}, 0, -HUGE_VAL};
  const double within = squares - sums[0] * sums[0] / counts[0] - sums[1] * sums[1] / counts[1];
  const double overall = squares - std::pow(sums[0] + sums[1], 2) / points.rows();
  cut.gain = gain_of_halves(counts[0] / points.rows(), within / overall);
  return cut;
}

std::vector<Move> Moves::ranked(Index count) const {
  const auto k = static_cast<Label>(model_.n_components());
  std::vector<double> gains(k);
  arena_.problem().executor().for_each(
      k, [&](Index j) { gains[j] = best_cut({-1, static_cast<Label>(j)}).gain; });

  std::vector<Label> by_gain(k);
  std::iota(by_gain.begin(), by_gain.end(), 0);
  std::ranges::stable_sort(by_gain, std::greater(), [&](Label j) { return gains[j]; });

  std::vector<std::pair<double, Move>> candidates;
  for (Label removed = 0; removed < k; ++removed) {
    // A variational fit pays for each component, so it may gain by losing one.
    const bool in_use = model_.weights[removed] * arena_.rows().size() >= 2;
    if (model_.posterior && in_use)
      candidates.push_back({arena_.rows().total_weight - losses_[removed], {removed, -1}});
    // One component that is cheap to remove is not to take all the tries.
    Index tries = 2 + count / k;
    for (const Label split : by_gain) {
      if (tries == 0 || !std::isfinite(gains[split])) break;
      if (split == removed) continue;
      candidates.push_back({gains[split] - losses_[removed], {removed, split}});
      --tries;
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &std::pair<double, Move>::first);
  std::vector<Move> moves(std::min(count, std::ssize(candidates)));
  for (std::size_t i = 0; i < moves.size(); ++i) moves[i] = candidates[i].second;
  return moves;
}

std::optional<Move> Moves::between_twins() const {
  // Two equal normal components lose about this much per row when they are just two modes.
  constexpr double kLossOfTwoModes = 1.5;
  const auto loss_per_row = [&](Label j) {
    return losses_[j] / (model_.weights[j] * arena_.rows().total_weight);
  };
  Label removed = -1;
  for (Label j = 0; j < model_.n_components(); ++j) {
    if (loss_per_row(j) < (removed < 0 ? kLossOfTwoModes : loss_per_row(removed))) removed = j;
  }
  if (removed < 0) return {};
  // Its twin is the component that would take most of its rows, or that holds them now.
  std::vector<double> shared(model_.n_components());
  for (Index i = 0; i < arena_.rows().size(); ++i) {
    const Membership& row = memberships_[i];
    if (row.first == removed) shared[row.second] += arena_.rows().weight(i);
    if (row.second == removed) shared[row.first] += row.rest * arena_.rows().weight(i);
  }
  shared[removed] = -1;
  return Move{removed, static_cast<Label>(std::ranges::max_element(shared) - shared.begin())};
}

MixtureModel Moves::apply(const Move& move) const {
  const Cut cut = move.split < 0 ? Cut{} : best_cut(move);
  std::vector<double> log_weights = log_weights_of(model_);
  log_weights[move.removed] = -HUGE_VAL;
  const auto hand_over = [&](Range block, MatrixSpan<double> shares) {
    for (Index i = 0; !cut.normal.empty() && i < block.size(); ++i) {
      if (shares(move.split, i) > 1e-9 && cut.height(arena_.points().row(block.begin + i)) > 0) {
        std::swap(shares(move.split, i), shares(move.removed, i));
      }
    }
  };
  const MixtureProblem& problem = arena_.problem();
  return problem.model_from(
      collect_edited(model_, log_weights, arena_.rows(), hand_over, problem.executor()), {});
}

}  // namespace covey
