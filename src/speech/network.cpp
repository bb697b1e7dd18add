#include "speech/network.h"

#include <cmath>

#include "core/require.h"

namespace covey::speech {
namespace {

constexpr Label kNone = StateGraph::kNone;
constexpr Index kTaskFrames = 8 * kBlockRows;

std::vector<const WordModel*> list_units(std::span<const WordModel> words,
                                         const WordModel& silence) {
  std::vector<const WordModel*> units;
  for (const WordModel& word : words) units.push_back(&word);
  units.push_back(&silence);
  return units;
}

std::vector<Label> number_states(const std::vector<const WordModel*>& units) {
  std::vector<Label> firsts = {0};
  for (const WordModel* unit : units) firsts.push_back(firsts.back() + unit->n_states());
  return firsts;
}

}  // namespace

Network::Network(std::span<const WordModel> words, const WordModel& silence, double word_penalty)
    : units_(list_units(words, silence)),
      first_states_(number_states(units_)),
      least_frames_(std::ranges::min_element(words, {}, &WordModel::n_states)->n_states()),
      one_word_(graph(Grammar::word, 0)),
      word_loop_(graph(Grammar::connected, word_penalty)) {
  const Executor serial({1});
  for (const WordModel* unit : units_) emissions_.push_back(prepare(unit->emission, serial));
}

// Silence comes twice, before the first word and after any, so that a path must hold a word.
StateGraph Network::graph(Grammar grammar, double word_penalty) const {
  struct Chain {
    Label unit = 0, first = 0, last = 0;
    double log_leave = 0;
  };
  StateGraph graph{n_states(), {{-HUGE_VAL}}};
  const auto add_chain = [&](Label unit, bool may_end) {
    Chain chain{unit, static_cast<Label>(graph.states.size())};
    Label label = first_states_[unit];
    for (const double stay : units_[unit]->stay) {
      const auto state = static_cast<Label>(graph.states.size());
      graph.states.push_back({-HUGE_VAL});
      if (state > chain.first) {
        graph.transitions.push_back({state - 1, state, label, kNone, chain.log_leave});
      }
      graph.transitions.push_back({state, state, label++, kNone, std::log(stay)});
      chain.last = state;
      chain.log_leave = std::log1p(-stay);
    }
    if (may_end) graph.states.back().log_end = chain.log_leave;
    return chain;
  };
  const auto silence = static_cast<Label>(units_.size() - 1);
  const auto join = [&](const Chain& from, const Chain& to) {
    const bool word = to.unit != silence;
    graph.transitions.push_back({from.last, to.first, first_states_[to.unit],
                                 word ? to.unit : kNone,
                                 from.log_leave - (word ? word_penalty : 0)});
  };

  const Chain start, before = add_chain(silence, false), after = add_chain(silence, true);
  std::vector<Chain> words;
  words.reserve(silence);
  for (Label unit = 0; unit < silence; ++unit) words.push_back(add_chain(unit, true));
  join(start, before);
  for (const Chain& word : words) {
    join(start, word);
    join(before, word);
    join(word, after);
    if (grammar == Grammar::word) continue;
    join(after, word);
    for (const Chain& next : words) join(word, next);
  }
  return graph;
}

Matrix<double> Network::log_densities(MatrixView<float> features, const Executor& executor) const {
  Matrix<double> table(features.rows(), n_states());
  executor.for_blocks(features.rows(), kTaskFrames, [&](Range task) {
    Scratch<double> converted, by_state;
    const auto fill = [&](MatrixView<double> block, Index first) {
      const auto densities = by_state.get(n_states(), table_width(block.rows()) + 16);
      for (std::size_t u = 0; u < units_.size(); ++u) {
        GaussianMixtureWorker(emissions_[u])
            .log_densities(
                block, {densities.row(first_states_[u]), units_[u]->n_states(), densities.cols()});
      }
      kernels::transpose(densities.data(), densities.cols(), n_states(), block.rows(),
                         table.row(task.begin + first), n_states());
    };
    for_each_block(features.slice(task.begin, task.end), converted, fill);
  });
  return table;
}

std::vector<Alignment> Network::decode(MatrixView<float> features, Grammar grammar, Index count,
                                       const Executor& executor) const {
  const LatticeDecoder& decoder = grammar == Grammar::word ? one_word_ : word_loop_;
  const Label first_silent = first_states_[units_.size() - 1];
  std::vector<Alignment> alignments;
  for (const LatticePath& path :
       decoder.decode(log_densities(features, executor), count, within(executor))) {
    std::vector<Segment> segments;
    for (const LatticeStep& step : path.steps) {
      if (step.output != kNone) segments.push_back({step.output, {step.begin, step.end}});
      if (step.label < first_silent) segments.back().frames.end = step.end;
    }
    alignments.push_back({std::move(segments), path.log_probability});
  }
  require<DataError>(!alignments.empty(), "the model gives the audio a probability of 0");
  return alignments;
}

void Excerpts::add(MatrixView<float> features, Range frames) {
  if (frames.size() == 0) return;
  values_.insert(values_.end(), features.row(frames.begin), features.row(frames.end));
  lengths_.push_back(frames.size());
  rows_ += frames.size();
  cols_ = features.cols();
}

}  // namespace covey::speech
