// What a fit asks of each part. A task's `Result` adds by `+=`, in the order of the parts.
#pragma once

#include <mutex>
#include <typeinfo>

#include "parts/fields.h"

namespace covey {

struct PartCache::State {
  std::mutex mutex;
  std::shared_ptr<void> kept;
  const std::type_info* type = nullptr;
};

namespace parts {

/// One part, which has rows and weight, as a task sees it.
class Job {
 public:
  Job(const Part& part, Index number, const PartCache* cache, const Execution& execution)
      : part(part), number(number), execution(execution), cache_(cache) {}

  /// Returns `use(prepared)`, where `prepared` is a `T(*this, args...)` that the cache keeps.
  /// It is out of the cache meanwhile, so a failure or another thread cannot leave it half changed.
  template <class T, class Use, class... Args>
  auto with_prepared(const Use& use, const Args&... args) const {
    auto prepared = std::static_pointer_cast<T>(exchange_kept(nullptr, typeid(T)));
    if (!prepared) prepared = std::make_shared<T>(*this, args...);
    auto result = use(*prepared);
    exchange_kept(std::move(prepared), typeid(T));
    return result;
  }
  bool is_cached() const { return cache_ != nullptr; }

  const Part& part;
  Index number;
  const Execution& execution;

 private:
  std::shared_ptr<void> exchange_kept(std::shared_ptr<void> next, const std::type_info& type) const;

  const PartCache* cache_;
};

/// A part's rows in floating point: its own, or a copy if they are integers.
class FloatRows {
 public:
  explicit FloatRows(const Part& part);
  FloatRows(const FloatRows&) = delete;

  const DenseView& view() const { return view_; }

 private:
  Matrix<double> copy_;
  DenseView view_;
};

// Knowing the data

struct Count {
  bool sequences = false;

  struct Result {
    Index rows = 0;
    Index counted_rows = 0;  ///< those that have a weight
    Index cols = 0;
    double weight = 0;  ///< of all rows
    bool all_float32 = true;

    Result& operator+=(const Result& later);
  };
  Result operator()(const Job& job) const;
};

/// What a sample cannot tell of symbols and counts.
struct Inspect {
  /// Set for the total that all rows share, as `common_total` takes it. Unset is for the symbols.
  std::optional<Index> n_trials;

  struct Result {
    std::vector<Index> n_symbols;
    Index n_trials = 0;

    Result& operator+=(const Result& later);
  };
  Result operator()(const Job& job) const;
};

/// Throws at the first value that the emission cannot take or, without one, that is not finite.
struct CheckValues {
  std::optional<HmmEmission> emission;

  using Result = Index;
  Result operator()(const Job& job) const;
};

struct Score {
  AnyModel model;
  bool with_sizes = false;

  using Result = PartsScore;
  Result operator()(const Job& job) const;
};

// Sampling

/// Rows or sequences, each with its own weight divided by its chance of being drawn.
struct Sample {
  Index cols = 0;
  std::vector<double> values;
  std::vector<double> weights;
  std::vector<Index> lengths;
  std::vector<Label> states;

  MatrixView<double> rows() const { return {values.data(), std::ssize(values) / cols, cols}; }
  Sequences sequences() const { return {rows(), lengths, weights, states}; }
  /// Adds rows of a part, as they are.
  void append(const Part& part, Range rows);
  Sample& operator+=(const Sample& later);
};

/// A rough model, which gives each row a group and a misfit: its squared distance from its centre,
/// or how far its log-density lies below `typical_score`.
struct Guide {
  std::variant<KMeansModel, MixtureModel> model;
  double typical_score = 0;
};

struct Weigh {
  Guide guide;

  struct Result {
    std::vector<double> group_weights;
    double misfit = 0;  ///< the weighted sum

    Result& operator+=(const Result& later);
  };
  Result operator()(const Job& job) const;
};

struct DrawEvenly {
  std::uint64_t seed = 0;
  Index cols = 0;  ///< that every part must have
  double chance = 1;

  using Result = Sample;
  Result operator()(const Job& job) const;
};

/// A row's chance is `least_chance` + its weight x (its group's rate + its misfit x `misfit_rate`).
struct DrawByMisfit {
  std::uint64_t seed = 0;
  Guide guide;
  double least_chance = 0;
  std::vector<double> group_rates;
  double misfit_rate = 0;

  using Result = Sample;
  Result operator()(const Job& job) const;
};

struct DrawSequences {
  DrawEvenly draw;
  bool may_cut = false;
  /// A longer sequence is cut into windows or, where it may not be, thinned to this length.
  Index longest = 0;

  using Result = Sample;
  Result operator()(const Job& job) const;
};

// Iterations

struct CollectClusters {
  KMeansModel model;
  Index passes = 1;  ///< roughly how many will follow

  struct Result {
    std::vector<Index> counts;
    std::vector<double> weights;
    Matrix<double> means;
    std::vector<double> scatters;  ///< each cluster's SSE about its mean
    double sse = 0;                ///< about the centres
    std::string method;

    /// Adds rows to a cluster by Chan's formula. A negative count and weight take them out.
    void add(Index cluster, Index count, double weight, const double* mean, double scatter);
    Result& operator+=(const Result& later);
  };
  Result operator()(const Job& job) const;
};

/// Equal rows of one cluster.
struct FarRow {
  double squared_distance = 0;
  Label cluster = 0;
  std::vector<double> values;
  Index count = 0;
  double weight = 0;
};

struct FindFarthest {
  CollectClusters clusters;
  Index wanted = 0;

  struct Result {
    Index wanted = 0;
    std::vector<FarRow> rows;  ///< farthest first

    Result& operator+=(const Result& later);
  };
  Result operator()(const Job& job) const;
};

template <class Statistics>
struct Collected : Expectation<Statistics> {
  Collected& operator+=(const Collected& later) {
    this->statistics += later.statistics;
    this->objective += later.objective;
    return *this;
  }
};

struct CollectMixture {
  MixtureModel model;

  using Result = Collected<MixtureStatistics>;
  Result operator()(const Job& job) const;
};

struct CollectHmm {
  HmmModel model;
  Training training = Training::baum_welch;

  using Result = Collected<HmmStatistics>;
  Result operator()(const Job& job) const;
};

// On the wire

using Task = std::variant<Count, Inspect, CheckValues, Score, Weigh, DrawEvenly, DrawByMisfit,
                          DrawSequences, CollectClusters, FindFarthest, CollectMixture, CollectHmm>;
using Result = std::variant<Count::Result, Inspect::Result, Index, PartsScore, Weigh::Result,
                            Sample, CollectClusters::Result, FindFarthest::Result,
                            CollectMixture::Result, CollectHmm::Result>;

/// The sum of a task's results over all parts. Throws if none has a row with a weight.
Result run_on_all(Parts& data, const Task& task, const Execution& execution);

void fields(Archive& archive, Count::Result& value);
void fields(Archive& archive, Sample& value);

}  // namespace parts
}  // namespace covey
