#include <algorithm>

#include "core/require.h"
#include "covey/hmm.h"
#include "hmm/call.h"
#include "hmm/observations.h"
#include "kernels/chain_tables.h"

namespace covey {
namespace hmm {
namespace {

std::optional<Compacted> admit(const HmmModel& model, const Sequences& data, bool rereads,
                               const Executor& executor) {
  validate(model);
  check_call(model.emission, data, executor);
  if (!rereads) return {};
  return Compacted(model.emission, data, executor);
}

}  // namespace

Call::Call(const HmmModel& model, const Sequences& data, const Execution& execution, bool rereads)
    : executor(execution),
      compacted(admit(model, data, rereads, executor)),
      plan(data, model.n_states()),
      passes(model, compacted ? compacted->sequences() : data, plan, executor) {}

void check_table(MatrixView<double> table, const Sequences& data, Index states) {
  require<ParameterError>(table.rows() == data.rows() && table.cols() == states,
                          "the table of probabilities is {} x {}; expected {} x {}", table.rows(),
                          table.cols(), data.rows(), states);
}

void copy_probabilities(const Passed& passed, MatrixSpan<double> to) {
  kernels::copy_columns(passed.probabilities, to.cols(), to.row(passed.piece.rows.begin));
}

}  // namespace hmm

namespace {

std::vector<double> decode_by_posterior(const HmmModel& model, const Sequences& data,
                                        std::span<Label> states, const Execution& execution) {
  hmm::Call(model, data, execution).passes.smooth([&](const hmm::Passed& passed) {
    for (Index i = 0; i < passed.probabilities.rows(); ++i) {
      const double* row = passed.probabilities.row(i);
      states[passed.piece.rows.begin + i] =
          static_cast<Label>(std::max_element(row, row + model.n_states()) - row);
    }
  });
  Sequences along_path = data;
  along_path.states = states;
  return log_likelihoods(model, along_path, execution);
}

void write_states(std::span<const Label> states, PathSpan path, Index first_row) {
  std::visit([&](auto to) { std::ranges::copy(states, to.begin() + first_row); }, path);
}

}  // namespace

ImpossibleSequence::ImpossibleSequence(Index sequence, Index position, bool at_end)
    : DataError(fmt::format("sequence {} is impossible under the model: no path {} position {}",
                            sequence, at_end ? "is in an end state at" : "explains", position)),
      sequence(sequence),
      position(position),
      at_end(at_end) {}

void validate(const HmmModel& model) {
  validate(model.chain);
  validate(model.emission);
  require<ParameterError>(n_states(model.emission) == model.n_states(),
                          "the emission has {} states; the chain has {}", n_states(model.emission),
                          model.n_states());
}

std::vector<double> log_likelihoods(const HmmModel& model, const Sequences& data,
                                    const Execution& execution) {
  return hmm::Call(model, data, execution, false).passes.score();
}

double log_likelihood(const HmmModel& model, const Sequences& data, const Execution& execution) {
  return hmm::weighted_sum(data, log_likelihoods(model, data, execution));
}

std::vector<double> smooth(const HmmModel& model, const Sequences& data,
                           MatrixSpan<double> probabilities, const Execution& execution) {
  hmm::Call call(model, data, execution);
  hmm::check_table(probabilities, data, model.n_states());
  return call.passes.smooth(
      [&](const hmm::Passed& passed) { hmm::copy_probabilities(passed, probabilities); });
}

std::vector<double> filter(const HmmModel& model, const Sequences& data,
                           MatrixSpan<double> probabilities, const Execution& execution) {
  hmm::Call call(model, data, execution);
  hmm::check_table(probabilities, data, model.n_states());
  return call.passes.filter(
      [&](const hmm::Passed& passed) { hmm::copy_probabilities(passed, probabilities); });
}

std::vector<double> decode_into(const HmmModel& model, const Sequences& data, PathSpan states,
                                Decoder decoder, const Execution& execution) {
  const Index size = std::visit([](auto span) { return std::ssize(span); }, states);
  require<ParameterError>(size == data.rows(), "there is room for {} states; expected {}", size,
                          data.rows());
  if (decoder == Decoder::viterbi) {
    return hmm::Call(model, data, execution).passes.decode([&](const hmm::Passed& passed) {
      write_states(passed.path, states, passed.piece.rows.begin);
    });
  }
  Buffer<Label> path(size);
  std::vector<double> log_probabilities = decode_by_posterior(model, data, path, execution);
  write_states(path, states, 0);
  return log_probabilities;
}

Decoding decode(const HmmModel& model, const Sequences& data, Decoder decoder,
                const Execution& execution) {
  Decoding decoding{std::vector<Label>(data.rows()), {}};
  decoding.log_probabilities = decode_into(model, data, decoding.states, decoder, execution);
  return decoding;
}

HmmSample sample(const HmmModel& model, Index length, Random& random) {
  validate(model);
  std::vector<Label> states = sample_path(model.chain, length, random);
  return {sample(model.emission, states, random), std::move(states)};
}

}  // namespace covey
