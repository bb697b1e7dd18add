#include "kmeans/checks.h"
#include "kmeans/lloyd.h"
#include "kmeans/relocation.h"
#include "kmeans/solve.h"
#include "parts/session.h"

namespace covey {
namespace parts {
namespace {

using kmeans::Centers;

struct LloydState {
  KMeansModel model;
  Index improvements = 0;
  kmeans::LloydRun run{};
};

void fields(Archive& archive, LloydState& state) {
  archive(state.model, state.improvements, state.run.converged, state.run.relocations,
          state.run.history);
}

/// What `kmeans::Partition` is to rows that are at hand.
class Clusters {
 public:
  Clusters(const Session& session, const KMeansOptions& options, kmeans::CenterRule rule)
      : session_(session),
        rule_(rule),
        task_{{{}, options.metric}, std::min(options.max_iter + Index{1}, kUsualPasses)} {}

  const CollectClusters::Result& sums() const { return sums_; }
  const Centers& best_centers() const { return best_centers_; }

  kmeans::Partition::Step assign(const Centers& centers) {
    task_.model.centers = centers;
    sums_ = session_.run(task_);
    // Rows that move are not counted. That none has, shows in a shift that is only rounding.
    kmeans::Partition::Step step{.moved = -1, .sse = sums_.sse};
    step.n_empty = std::ranges::count(sums_.counts, 0);
    step.shift = find_centers(sums_, best_centers_);
    return step;
  }

  kmeans::Partition::Step advance(Centers& centers) { return assign(centers = best_centers_); }

  double mean_variance() const {
    CollectClusters::Result all{{0}, {0}, Matrix<double>(1, sums_.means.cols()), {0}, 0, {}};
    for (Index c = 0; c < sums_.means.rows(); ++c) {
      all.add(0, sums_.counts[c], sums_.weights[c], sums_.means.row(c), sums_.scatters[c]);
    }
    return all.scatters[0] / all.weights[0] / static_cast<double>(all.means.cols());
  }

  friend Centers fill_empty_clusters(const Clusters& self, const Centers& centers,
                                     Index& relocations) {
    // Each row either fills a cluster, or is the last of its own.
    const std::vector<FarRow> rows =
        self.session_.run(FindFarthest{self.task_, centers.rows()}).rows;
    CollectClusters::Result sums = self.sums_;
    std::size_t taken = 0;
    const auto next = [&]() -> std::optional<kmeans::EqualRows> {
      if (taken == rows.size()) return {};
      const FarRow& row = rows[taken++];
      return kmeans::EqualRows{row.cluster, row.count};
    };
    relocations += kmeans::relocate(sums.counts, next, [&](Label empty) {
      const FarRow& row = rows[taken - 1];
      sums.add(row.cluster, -row.count, -row.weight, row.values.data(), 0);
      sums.add(empty, row.count, row.weight, row.values.data(), 0);
    });
    Centers filled;
    self.find_centers(sums, filled);
    return filled;
  }

 private:
  static constexpr Index kUsualPasses = 30;

  /// Returns their squared shift from the centres of the last pass, or 0 if that is only rounding.
  double find_centers(const CollectClusters::Result& sums, Centers& found) const {
    const Centers& old = task_.model.centers;
    const Index k = old.rows(), d = old.cols();
    // About its mean, a cluster's offsets sum to zero.
    kmeans::ClusterSums centered(k, d);
    AlignedMatrix<double> anchors(k, kmeans::ClusterSums::padded(d));
    for (Index c = 0; c < k; ++c) {
      std::copy_n(sums.means.row(c), d, anchors.row(c));
      centered.tallies[c] = {sums.counts[c], sums.weights[c], sums.scatters[c]};
    }
    found = Centers(k, d);
    std::vector<kernels::ClusterStep> steps(k);
    kernels::best_centers(centered, anchors, {0, k}, rule_, old, found.span(), steps.data());

    double shift = 0;
    bool moved = false;
    for (Index c = 0; c < k; ++c) {
      shift += steps[c].shift;
      const double noise = 1e-13 * std::sqrt(sums.scatters[c] / sums.weights[c]);
      for (Index j = 0; j < d && sums.counts[c] > 0; ++j) {
        moved |= !(std::abs(found(c, j) - old(c, j)) <= noise + 1e-15 * std::abs(old(c, j)));
      }
    }
    return moved ? shift : 0;
  }

  const Session& session_;
  kmeans::CenterRule rule_;
  CollectClusters task_;
  CollectClusters::Result sums_;
  Centers best_centers_;
};

LloydState start_on_sample(const Session& session, const KMeansOptions& options, Index rows,
                           const Sample& even) {
  const auto fit = [&](const Sample& sample, const KMeansOptions& settings) {
    return session.on_sample({}, [&] {
      return fit_kmeans(sample.rows(), settings, sample.weights, session.execution());
    });
  };
  session.executor().report({"starting"});
  std::optional<Sample> weighted;
  if (!session.is_all(rows)) {
    const KMeansOptions rough{.n_clusters = options.n_clusters,
                              .metric = options.metric,
                              .max_iter = 5,
                              .effort = 0,
                              .seed = options.seed};
    const KMeansModel guide = fit(even, rough).model;
    weighted =
        keeping_best([&] { return session.draw_by_misfit(rows, {guide}); }, [&] { return &guide; });
  }
  KMeansFit found = fit(weighted ? *weighted : even, options);
  return {std::move(found.model), found.summary.improvements};
}

}  // namespace
}  // namespace parts

KMeansFit fit_kmeans(Parts& data, const KMeansOptions& options, const PartsOptions& parts_options,
                     const Execution& execution) {
  using namespace parts;
  Session session(data, false, options.seed, parts_options, execution);
  const Index k = options.n_clusters;
  kmeans::check_options(options, session.count().rows);
  const kmeans::CenterRule rule{options.metric == KMeansMetric::cosine,
                                session.count().all_float32};
  const bool given = options.initial_centers && options.effort.value_or(0) == 0;
  // With a start, the sample only tells this data from other data.
  const Index rows =
      given ? 256 : std::max(session.sample_rows(session.rows_for_clusters(k)), 4 * k + 32);
  std::optional<Sample> even = session.draw_evenly(rows);
  LloydState state = session.resume_or(to_bytes(options), *even, [&] {
    LloydState start = given ? LloydState{{*options.initial_centers, options.metric}}
                             : start_on_sample(session, options, rows, *even);
    start.model.centers = kmeans::checked_start(start.model.centers, k, session.count().cols, rule);
    return start;
  });
  even.reset();

  Clusters clusters(session, options, rule);
  const auto go_on = [&] {
    session.note(state);
    session.executor().report({"iterating", state.run.iterations(), options.max_iter});
    return true;
  };
  const auto iterate = [&] {
    kmeans::continue_lloyd(clusters, state.model.centers, {options.max_iter, options.tol},
                           state.run, go_on);
    session.note(state);
  };
  session.iterate(iterate, state.model);

  KMeansFit fit;
  fit.sse = state.run.sse;
  fit.model = std::move(state.model);
  KMeansSummary& summary = fit.summary;
  summary.stop_reason = state.run.converged ? StopReason::converged : StopReason::iteration_limit;
  summary.iterations = state.run.iterations();
  summary.objective_history = std::move(state.run.history);
  summary.method = clusters.sums().method;
  summary.relocations = state.run.relocations;
  summary.improvements = state.improvements;
  session.executor().describe(summary);
  kmeans::warn_of_empty_clusters(k - std::ranges::count(clusters.sums().counts, 0), k, fit.sse,
                                 summary);
  return fit;
}

}  // namespace covey
