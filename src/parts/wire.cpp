// Tasks and results as bytes.
#include "parts/tasks.h"

namespace covey {
namespace parts {

// NOLINTBEGIN(misc-use-internal-linkage): `Archive` finds these by their namespace
void fields(Archive& archive, Count& task) { archive(task.sequences); }
void fields(Archive& archive, Inspect& task) { archive(task.n_trials); }
void fields(Archive& archive, CheckValues& task) { archive(task.emission); }
void fields(Archive& archive, Score& task) { archive(task.model, task.with_sizes); }
void fields(Archive& archive, Guide& guide) { archive(guide.model, guide.typical_score); }
void fields(Archive& archive, Weigh& task) { archive(task.guide); }
void fields(Archive& archive, DrawEvenly& task) { archive(task.seed, task.cols, task.chance); }
void fields(Archive& archive, DrawByMisfit& task) {
  archive(task.seed, task.guide, task.least_chance, task.group_rates, task.misfit_rate);
}
void fields(Archive& archive, DrawSequences& task) {
  archive(task.draw, task.may_cut, task.longest);
}
void fields(Archive& archive, CollectClusters& task) { archive(task.model, task.passes); }
void fields(Archive& archive, FindFarthest& task) { archive(task.clusters, task.wanted); }
void fields(Archive& archive, CollectMixture& task) { archive(task.model); }
void fields(Archive& archive, CollectHmm& task) { archive(task.model, task.training); }

void fields(Archive& archive, Count::Result& value) {
  archive(value.rows, value.counted_rows, value.cols, value.weight, value.all_float32);
}
void fields(Archive& archive, Inspect::Result& value) { archive(value.n_symbols, value.n_trials); }
void fields(Archive& archive, Weigh::Result& value) { archive(value.group_weights, value.misfit); }
void fields(Archive& archive, Sample& value) {
  archive(value.cols, value.values, value.weights, value.lengths, value.states);
}
void fields(Archive& archive, CollectClusters::Result& value) {
  archive(value.counts, value.weights, value.means, value.scatters, value.sse, value.method);
}
void fields(Archive& archive, FarRow& row) {
  archive(row.squared_distance, row.cluster, row.values, row.count, row.weight);
}
void fields(Archive& archive, FindFarthest::Result& value) { archive(value.wanted, value.rows); }
template <class Statistics>
void fields(Archive& archive, Collected<Statistics>& value) {
  archive(value.statistics, value.objective);
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

/// Starts every task. Raise it when any `fields` changes.
constexpr std::string_view kVersion = "covey task 1\n";

}  // namespace

std::shared_ptr<void> Job::exchange_kept(std::shared_ptr<void> next,
                                         const std::type_info& type) const {
  if (cache_ == nullptr) return nullptr;
  PartCache::State& state = cache_->state();
  const std::scoped_lock lock(state.mutex);
  state.kept.swap(next);
  const std::type_info* kept_type = std::exchange(state.type, &type);
  return kept_type != nullptr && *kept_type == type ? next : nullptr;
}

Result run_on_all(Parts& data, const Task& task, const Execution& execution) {
  const std::string sum = data.run(std::string(kVersion) + to_bytes(task), execution);
  require<DataError>(!sum.empty(), "the data has no rows, or none with a weight above zero");
  return from_bytes<Result>(sum);
}

}  // namespace parts

PartCache::PartCache() : state_(std::make_shared<State>()) {}

// A part without rows or weight gives no bytes.
std::string run_task(std::string_view task, const Part& part, Index number, const PartCache* cache,
                     const Execution& execution) {
  using namespace parts;
  require<Error>(task.starts_with(kVersion), "the task comes from another version of covey");
  const bool weightless =
      !part.weights.empty() && std::ranges::all_of(part.weights, [](double w) { return w == 0; });
  if (part.rows() == 0 || weightless) return {};
  const Job job(part, number, cache, execution);
  return to_bytes(std::visit([&](const auto& kind) { return Result(kind(job)); },
                             from_bytes<Task>(task.substr(kVersion.size()))));
}

std::string add_results(std::span<const std::string> results) {
  using namespace parts;
  std::optional<Result> sum;
  for (const std::string& bytes : results) {
    if (bytes.empty()) continue;
    Result later = from_bytes<Result>(bytes);
    if (!sum) {
      sum = std::move(later);
      continue;
    }
    require<Error>(sum->index() == later.index(), "the results are of different tasks");
    std::visit([&]<class T>(T& own) { own += std::get<T>(later); }, *sum);
  }
  return sum ? to_bytes(*sum) : std::string();
}

}  // namespace covey
