// The tasks that draw samples.
#include <cmath>

#include "core/validate.h"
#include "emissions/overloaded.h"
#include "hmm/observations.h"
#include "kmeans/rows.h"
#include "parts/tasks.h"

namespace covey::parts {
namespace {

/// Keeps a sum of misfits finite.
constexpr double kLargestMisfit = 1e200;

double row_weight(const Part& part, Index row) {
  return part.weights.empty() ? 1 : part.weights[row];
}

Sample empty_sample(const Part& part, Index cols) {
  require<DataError>(part.observations.cols() == cols,
                     "the data has {} columns here, and {} in the first part",
                     part.observations.cols(), cols);
  return {cols, {}, {}, {}, {}};
}

struct Judged {
  std::vector<Label> groups;
  Buffer<double> misfits;
  Index n_groups = 0;
};

Judged judge(const Guide& guide, const Job& job) {
  const FloatRows data(job.part);
  const Index n = job.part.rows();
  const auto by_distance = [&](const KMeansModel& model) {
    const Executor executor(job.execution);
    const auto rows = kmeans::make_rows(data.view(), {}, model.metric, {}, executor, model.centers);
    std::vector<Label> labels(n);
    rows->assign(model.centers, labels.data(), nullptr);
    Buffer<double> distances = rows->distances(model.centers, labels.data());
    return Judged{std::move(labels), std::move(distances), model.centers.rows()};
  };
  const auto by_density = [&](const MixtureModel& model) {
    const PreparedMixture prepared(model);
    Buffer<double> scores(n);
    score_samples<double>(prepared, data.view(), scores, job.execution);
    for (double& score : scores) score = std::max(guide.typical_score - score, 0.0);
    return Judged{predict(prepared, data.view(), job.execution), std::move(scores),
                  model.n_components()};
  };
  Judged judged = match(guide.model, by_distance, by_density);
  for (double& misfit : judged.misfits) misfit = std::min(kLargestMisfit, misfit);
  return judged;
}

}  // namespace

void Sample::append(const Part& part, Range rows) {
  values.resize(values.size() + rows.size() * cols);
  hmm::copy_rows(part, rows, values.data() + values.size() - rows.size() * cols);
  if (part.states.empty()) return;
  states.insert(states.end(), part.states.begin() + rows.begin, part.states.begin() + rows.end);
}

Sample& Sample::operator+=(const Sample& later) {
  const auto extend = [](auto& own, const auto& more) {
    own.insert(own.end(), more.begin(), more.end());
  };
  // Some parts may have no known states.
  if (!later.states.empty()) states.resize(rows().rows(), -1);
  extend(values, later.values);
  extend(weights, later.weights);
  extend(lengths, later.lengths);
  extend(states, later.states);
  if (!states.empty()) states.resize(rows().rows(), -1);
  return *this;
}

Weigh::Result Weigh::operator()(const Job& job) const {
  const Judged judged = judge(guide, job);
  Result result{std::vector<double>(judged.n_groups)};
  for (Index i = 0; i < job.part.rows(); ++i) {
    result.group_weights[judged.groups[i]] += row_weight(job.part, i);
    result.misfit += row_weight(job.part, i) * judged.misfits[i];
  }
  return result;
}

Weigh::Result& Weigh::Result::operator+=(const Result& later) {
  std::ranges::transform(group_weights, later.group_weights, group_weights.begin(), std::plus());
  misfit += later.misfit;
  return *this;
}

Sample DrawEvenly::operator()(const Job& job) const {
  Sample sample = empty_sample(job.part, cols);
  Random random(seed, job.number);
  // The gaps between the rows that are drawn are geometric, so the others are never read.
  const auto gap = [&] {
    return chance >= 1 ? 0 : std::floor(std::log1p(-random.uniform()) / std::log1p(-chance));
  };
  for (Index row = 0;; ++row) {
    const double next = static_cast<double>(row) + gap();
    if (next >= static_cast<double>(job.part.rows())) return sample;
    row = static_cast<Index>(next);
    if (row_weight(job.part, row) == 0) continue;
    sample.append(job.part, {row, row + 1});
    sample.weights.push_back(row_weight(job.part, row) / std::min(chance, 1.0));
  }
}

Sample DrawByMisfit::operator()(const Job& job) const {
  Sample sample = empty_sample(job.part, job.part.observations.cols());
  const Judged judged = judge(guide, job);
  Random random(seed, job.number);
  // Each row uses up its chance of the gap to the next draw. Uneven gaps of mean 1 vary less than a
  // coin for each row would, and pick up no period in the rows' order.
  double due = random.uniform();
  for (Index i = 0; i < job.part.rows(); ++i) {
    const double weight = row_weight(job.part, i);
    if (weight == 0) continue;
    const double chance =
        least_chance + weight * (group_rates[judged.groups[i]] + misfit_rate * judged.misfits[i]);
    const bool certain = chance >= 0.5;  // since no gap is shorter
    if (!certain) {
      due -= chance;
      if (due > 0) continue;
      due += 0.5 + random.uniform();
    }
    sample.append(job.part, {i, i + 1});
    sample.weights.push_back(certain ? weight : weight / chance);
  }
  return sample;
}

Sample DrawSequences::operator()(const Job& job) const {
  const Part& part = job.part;
  Sample sample = empty_sample(part, draw.cols);
  Random random(draw.seed, job.number);
  hmm::for_each_sequence(part, [&](Index sequence, Range all) {
    const double weight = hmm::weight_of(part, sequence);
    const Index window = may_cut ? longest : all.size();
    for (Index begin = all.begin; weight > 0 && begin < all.end; begin += window) {
      if (random.uniform() >= draw.chance) continue;
      const Range rows{begin, std::min(begin + window, all.end)};
      const Index step = divide_up(rows.size(), longest);
      for (Index row = rows.begin; row < rows.end; row += step) sample.append(part, {row, row + 1});
      sample.lengths.push_back(divide_up(rows.size(), step));
      sample.weights.push_back(weight / std::min(draw.chance, 1.0));
    }
  });
  return sample;
}

}  // namespace covey::parts
