// The tasks that count, check, score and label a part.
#include <numeric>

#include "core/validate.h"
#include "emissions/overloaded.h"
#include "hmm/observations.h"
#include "io/mapping.h"
#include "parts/tasks.h"

namespace covey {
namespace parts {
namespace {

void require_lengths(const Part& part) {
  require<ParameterError>(!part.lengths.empty(),
                          "an HMM needs parts of whole sequences, with their lengths");
}

void label_rows(const AnyModel& model, const Part& part,
                FunctionRef<void(std::span<const Label>)> take, const Execution& execution) {
  const auto decode_path = [&](const HmmModel& own) {
    require_lengths(part);
    if (part.rows() <= kPartValues) return take(decode(own, part, {}, execution).states);
    // One sequence may be larger than memory, and so may its path.
    const io::Mapping path(part.rows() * Index{sizeof(Label)});
    decode_into(own, part, path.as<Label>(), {}, execution);
    take(path.as<Label>());
  };
  match(model, decode_path,
        [&](const auto& own) { take(predict(own, FloatRows(part).view(), execution)); });
}

}  // namespace

FloatRows::FloatRows(const Part& part) : view_(MatrixView<double>()) {
  require<ParameterError>(part.lengths.empty() && part.states.empty(),
                          "only an HMM takes lengths and states");
  part.observations.visit([&]<class T>(MatrixView<T> rows) {
    if constexpr (std::is_floating_point_v<T>) {
      view_ = rows;
      if (!part.missing_value) return;
    }
    copy_ = Matrix<double>(rows.rows(), rows.cols());
    hmm::copy_rows(part, {0, rows.rows()}, copy_.data());
    view_ = copy_;
  });
}

Count::Result Count::operator()(const Job& job) const {
  const Part& part = job.part;
  const Index rows = part.rows();
  Result result{rows, rows, part.observations.cols(), static_cast<double>(rows)};
  require<DataError>(result.cols > 0, "the data has no columns");
  result.all_float32 =
      part.observations.visit([]<class T>(MatrixView<T>) { return std::is_same_v<T, float>; });
  if (sequences) {
    require_lengths(part);
    hmm::check_layout(part, std::numeric_limits<Label>::max());
    result.weight = hmm::weighted_rows(part);
    hmm::for_each_sequence(part, [&](Index sequence, Range range) {
      if (hmm::weight_of(part, sequence) == 0) result.counted_rows -= range.size();
    });
  } else if (!part.weights.empty()) {
    check_weights(part.weights, rows);
    result.weight = std::reduce(part.weights.begin(), part.weights.end());
    result.counted_rows -= std::ranges::count(part.weights, 0);
  }
  return result;
}

Count::Result& Count::Result::operator+=(const Result& later) {
  rows += later.rows;
  counted_rows += later.counted_rows;
  weight += later.weight;
  all_float32 &= later.all_float32;
  return *this;
}

Inspect::Result Inspect::operator()(const Job& job) const {
  if (!n_trials) return {hmm::count_symbols(job.part)};
  return {{}, hmm::common_total(job.part, *n_trials, Executor(job.execution))};
}

Inspect::Result& Inspect::Result::operator+=(const Result& later) {
  for (std::size_t c = 0; c < n_symbols.size(); ++c) {
    n_symbols[c] = std::max(n_symbols[c], later.n_symbols.at(c));
  }
  if (n_trials != later.n_trials) n_trials = 0;
  return *this;
}

Index CheckValues::operator()(const Job& job) const {
  if (emission) {
    hmm::check_observations(*emission, job.part, Executor(job.execution));
  } else {
    check_finite(FloatRows(job.part).view());
  }
  return job.part.rows();
}

PartsScore Score::operator()(const Job& job) const {
  const Part& part = job.part;
  const Count::Result count = Count{std::holds_alternative<HmmModel>(model)}(job);
  PartsScore result{0, count.rows, count.weight, {}};
  const auto count_labels = [&](std::span<const Label> labels, Index k) {
    result.sizes.resize(k);
    for (const Label label : labels) ++result.sizes[label];
  };
  const auto label_and_count = [&](Index k) {
    if (!with_sizes) return;
    label_rows(model, part, [&](auto labels) { count_labels(labels, k); }, job.execution);
  };
  match(
      model,
      [&](const KMeansModel& own) {
        const Assignment found = assign(own, FloatRows(part).view(), part.weights, job.execution);
        result.objective = found.sse;
        if (with_sizes) count_labels(found.labels, own.centers.rows());
      },
      [&](const MixtureModel& own) {
        const MixtureScore found =
            covey::score(own, FloatRows(part).view(), part.weights, {}, job.execution);
        result.objective = found.log_likelihood;
        result.weight = found.total_weight;
        label_and_count(own.n_components());
      },
      [&](const HmmModel& own) {
        const HmmCriteria found = criteria(own, part, {}, job.execution);
        result.objective = found.log_likelihood;
        result.weight = found.sample_size;
        label_and_count(own.n_states());
      });
  return result;
}

}  // namespace parts

PartsScore& PartsScore::operator+=(const PartsScore& other) {
  objective += other.objective;
  rows += other.rows;
  weight += other.weight;
  sizes.resize(std::max(sizes.size(), other.sizes.size()));
  std::ranges::transform(other.sizes, sizes, sizes.begin(), std::plus());
  return *this;
}

PartsScore score(const AnyModel& model, Parts& data, bool with_sizes, const Execution& execution) {
  return std::get<PartsScore>(parts::run_on_all(data, parts::Score{model, with_sizes}, execution));
}

void predict(const AnyModel& model, const LocalParts& data,
             const std::function<void(std::span<const Label>)>& take, const Execution& execution) {
  const auto label = [&](const Part& part) {
    if (part.rows() > 0) parts::label_rows(model, part, take, execution);
  };
  data.for_each(label, execution);
}

}  // namespace covey
