// The tasks of an iteration: the in-memory code on one part, with what it keeps between passes.
#include "hmm/collect.h"

#include "hmm/observations.h"
#include "kmeans/relocation.h"
#include "kmeans/spatial_order.h"
#include "mixture/pass.h"
#include "parts/tasks.h"

namespace covey::parts {
namespace {

/// What is cached outlives the call, and so cannot keep its callback.
Execution lasting(const Job& job) {
  return job.is_cached() ? Execution{job.execution.n_threads} : job.execution;
}

struct PreparedClusters {
  PreparedClusters(const Job& job, const CollectClusters& task)
      : executor(lasting(job)),
        data(job.part),
        ordered(data.view(), job.part.weights, task.model.metric, task.model.centers.rows(),
                {job.is_cached() ? task.passes : 1}, executor, task.model.centers),
        partition(ordered.rows()) {
    ordered.rows().allow_any_center();  // so that its best centres are the means
  }

  Executor executor;
  FloatRows data;
  kmeans::OrderedRows ordered;
  kmeans::Partition partition;
};

struct PreparedRows {
  PreparedRows(const Job& job, const MixtureModel& model)
      : data(job.part), rows(data.view(), job.part.weights) {
    check_for_pass(model, rows.data, rows.weights);
  }

  FloatRows data;
  WeightedRows rows;
};

struct PreparedSequences {
  PreparedSequences(const Job& job, const HmmModel& model)
      : plan(job.part, model.n_states(), true) {
    const Executor executor(job.execution);
    hmm::check_call(model.emission, job.part, executor);
    if (job.is_cached()) compacted.emplace(model.emission, job.part, executor);
  }

  hmm::Plan plan;
  std::optional<hmm::Compacted> compacted;
};

}  // namespace

void CollectClusters::Result::add(Index cluster, Index count, double weight, const double* mean,
                                  double scatter) {
  if (count == 0) return;
  double* own = means.row(cluster);
  const double before = weights[cluster];
  const double share = weight / (weights[cluster] += weight);
  double squares = 0;
  for (Index j = 0; j < means.cols(); ++j) {
    const double gap = mean[j] - own[j];
    own[j] = before == 0 ? mean[j] : own[j] + share * gap;
    squares += gap * gap;
  }
  scatters[cluster] += scatter + (before == 0 ? 0 : squares * before * share);
  counts[cluster] += count;
}

CollectClusters::Result& CollectClusters::Result::operator+=(const Result& later) {
  for (Index c = 0; c < means.rows(); ++c) {
    add(c, later.counts[c], later.weights[c], later.means.row(c), later.scatters[c]);
  }
  sse += later.sse;
  return *this;
}

CollectClusters::Result CollectClusters::operator()(const Job& job) const {
  const auto assign = [&](PreparedClusters& prepared) {
    kmeans::Partition& partition = prepared.partition;
    Result result;
    result.sse = partition.assign(model.centers).sse;
    result.means = partition.best_centers();
    result.method = partition.rows().method_name();
    for (Index c = 0; c < model.centers.rows(); ++c) {
      result.counts.push_back(partition.count(c));
      result.weights.push_back(partition.weight(c));
      result.scatters.push_back(partition.scatter(c));
    }
    return result;
  };
  return job.with_prepared<PreparedClusters>(assign, *this);
}

FindFarthest::Result FindFarthest::operator()(const Job& job) const {
  const auto find = [&](PreparedClusters& prepared) {
    kmeans::Partition& partition = prepared.partition;
    partition.assign(clusters.model.centers);
    kmeans::FarthestRows farthest(partition, clusters.model.centers);
    Result result{wanted, {}};
    while (std::ssize(result.rows) < wanted) {
      const std::vector<Index> equal = farthest.next();
      if (equal.empty()) break;
      FarRow row{farthest.squared_distance(equal[0]), partition.labels()[equal[0]],
                 std::vector<double>(partition.rows().cols()), std::ssize(equal)};
      partition.rows().copy_row(equal[0], row.values.data());
      for (const Index i : equal) row.weight += partition.rows().weight(i);
      result.rows.push_back(std::move(row));
    }
    return result;
  };
  return job.with_prepared<PreparedClusters>(find, clusters);
}

FindFarthest::Result& FindFarthest::Result::operator+=(const Result& later) {
  for (const FarRow& row : later.rows) {
    const auto [first, last] = std::ranges::equal_range(rows, row.squared_distance, std::greater(),
                                                        &FarRow::squared_distance);
    const auto same = std::ranges::find(first, last, row.values, &FarRow::values);
    if (same == last) {
      rows.insert(last, row);
    } else {
      same->count += row.count;
      same->weight += row.weight;
    }
  }
  rows.resize(std::min(std::ssize(rows), wanted));
  return *this;
}

CollectMixture::Result CollectMixture::operator()(const Job& job) const {
  const auto pass = [&](const PreparedRows& prepared) {
    return Result{collect(model, prepared.rows, Executor(job.execution))};
  };
  return job.with_prepared<PreparedRows>(pass, model);
}

CollectHmm::Result CollectHmm::operator()(const Job& job) const {
  const auto pass = [&](const PreparedSequences& prepared) {
    const Sequences& data = prepared.compacted ? prepared.compacted->sequences() : job.part;
    return Result{hmm::expect(model, data, prepared.plan, training, {}, Executor(job.execution))};
  };
  return job.with_prepared<PreparedSequences>(pass, model);
}

}  // namespace covey::parts
