// Hidden Markov models: likelihoods, decoding, filtering and sampling. hmm_fit.h has the learning.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "covey/error.h"
#include "covey/execution.h"
#include "covey/hmm_emissions.h"
#include "covey/markov_chain.h"

namespace covey {

struct HmmModel {
  MarkovChain chain{};
  HmmEmission emission{};

  Index n_states() const { return chain.n_states(); }
};

/// Throws `ParameterError`, naming the entry, unless the model is valid.
void validate(const HmmModel& model);

/// One observation a row. NaN is a missing value. Integers are read in place, so a long sequence
/// of symbols takes one byte for each.
using Observations =
    AnyView<MatrixView<float>, MatrixView<double>, MatrixView<std::uint8_t>,
            MatrixView<std::int16_t>, MatrixView<std::int32_t>, MatrixView<std::int64_t>>;

/// Sequences of observations, one after another. Sequences and positions count from 0.
struct Sequences {
  Observations observations;
  std::span<const Index> lengths{};  ///< empty means one sequence
  Weights weights{};                 ///< one for each sequence, for fits; w is as good as w copies
  /// Empty, or each row's state where it is known and -1 elsewhere. Only the paths that agree with
  /// it count.
  std::span<const Label> states{};
  std::optional<double> missing_value{};  ///< stands for NaN, which integers cannot hold

  Index rows() const { return observations.rows(); }
  Index count() const { return lengths.empty() ? 1 : std::ssize(lengths); }
};

/// A sequence that no path explains has a log-likelihood of -infinity. Other calls throw this.
class ImpossibleSequence : public DataError {
 public:
  ImpossibleSequence(Index sequence, Index position, bool at_end = false);

  Index sequence;
  Index position;  ///< the first at which no path is left
  bool at_end;     ///< paths are left, but none in an end state
};

/// Each sequence's log-likelihood.
std::vector<double> log_likelihoods(const HmmModel& model, const Sequences& data,
                                    const Execution& execution = {});

/// Their sum, with the sequences' weights.
double log_likelihood(const HmmModel& model, const Sequences& data,
                      const Execution& execution = {});

/// Writes P(state | the whole sequence) into `probabilities`, rows x states. Returns each
/// sequence's log-likelihood.
std::vector<double> smooth(const HmmModel& model, const Sequences& data,
                           MatrixSpan<double> probabilities, const Execution& execution = {});

/// As `smooth`, for P(state | the observations so far). End states play no part.
std::vector<double> filter(const HmmModel& model, const Sequences& data,
                           MatrixSpan<double> probabilities, const Execution& execution = {});

enum class Decoder {
  viterbi,  ///< the most probable path
  /// The most probable state of each row. Such a path may be impossible as a whole.
  map,
};

struct Decoding {
  std::vector<Label> states;
  /// For each sequence, the joint log-probability of its path and its observations.
  std::vector<double> log_probabilities;
};

Decoding decode(const HmmModel& model, const Sequences& data, Decoder decoder = Decoder::viterbi,
                const Execution& execution = {});

/// The place for one state a row.
using PathSpan = std::variant<std::span<std::int32_t>, std::span<std::int64_t>>;

/// As `decode`, into memory of your own. Returns the log-probabilities.
std::vector<double> decode_into(const HmmModel& model, const Sequences& data, PathSpan states,
                                Decoder decoder = Decoder::viterbi,
                                const Execution& execution = {});

struct ScoredPath {
  std::vector<Label> states;
  double log_probability = 0;
};

/// The `count` most probable paths of one sequence, best first, or all if there are fewer. Takes
/// 8 bytes for each row and state.
std::vector<ScoredPath> best_paths(const HmmModel& model, const Sequences& sequence, Index count,
                                   const Execution& execution = {});

/// Each row's log-density under each state, rows x states.
Matrix<double> log_densities(const HmmEmission& emission, const Sequences& data,
                             const Execution& execution = {});

struct HmmSample {
  Matrix<double> observations;
  std::vector<Label> states;
};

HmmSample sample(const HmmModel& model, Index length, Random& random);

/// One row for each step ahead.
struct Forecast {
  Matrix<double> states;        ///< the probability of each state
  Matrix<double> observations;  ///< as `expected_observations`
};

/// Filters one sequence as it arrives, in constant memory.
class HmmFilter {
 public:
  explicit HmmFilter(HmmModel model);
  HmmFilter(HmmFilter&&) noexcept;
  HmmFilter& operator=(HmmFilter&&) noexcept;
  ~HmmFilter();

  /// Takes the next rows, one or more, and returns P(state | the observations so far) for each. If
  /// it throws, the filter is as it was.
  Matrix<double> update(const Sequences& rows);

  /// The log-likelihood of the observations so far.
  double log_likelihood() const;
  /// What follows the observations so far.
  Forecast forecast(Index steps) const;
  /// Starts a new sequence.
  void reset();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// What follows the last sequence of `data`.
Forecast forecast(const HmmModel& model, const Sequences& data, Index steps,
                  const Execution& execution = {});

}  // namespace covey
