#include "covey/lattice_decoder.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <numeric>

#include "support/testing.h"

namespace covey::testing {
namespace {

constexpr Label kNone = StateGraph::kNone;

struct Problem {
  StateGraph graph;
  Index length = 0;
  std::vector<LatticeArc> arcs;
  std::deque<std::vector<Label>> labels;
  std::deque<std::vector<double>> scores;
};

struct Shape {
  Label labels;
  Index longest;
  double density;  ///< of transitions
  bool backoff;
  bool ties;
};

Problem random_problem(const Shape& shape, Random& random) {
  const auto score = [&] {
    if (random.uniform() < 0.05) return -HUGE_VAL;
    return shape.ties ? -static_cast<double>(random.below(3)) : -4 * random.uniform() + 0.5;
  };
  const auto below = [&](Index bound) { return static_cast<Label>(random.below(bound)); };
  Problem problem;
  const Label n_states = 1 + below(7);
  problem.graph.n_labels = shape.labels;
  for (Label state = 0; state < n_states; ++state) {
    const bool backs_off = shape.backoff && state + 1 < n_states && random.uniform() < 0.9;
    problem.graph.states.push_back(
        {score(), backs_off ? state + 1 + below(n_states - state - 1) : kNone, score()});
    const double repeats = random.uniform() < 0.3 ? 0.2 : 0;
    for (Label label = shape.labels - 1; label >= 0; --label) {
      for (int made = 0; random.uniform() < (made == 0 ? shape.density : repeats); ++made) {
        problem.graph.transitions.push_back({state, below(n_states), label, below(5) - 1, score()});
      }
    }
  }
  problem.length = random.below(shape.longest + 1);
  for (Index begin = problem.length - 1; begin >= 0; --begin) {
    for (const Index size : {1, 2, 1, 3}) {
      if (begin + size > problem.length || random.uniform() < 0.5) continue;
      auto& labels = problem.labels.emplace_back(shape.labels);
      std::iota(labels.begin(), labels.end(), 0);
      for (Label& label : labels) std::swap(label, labels[random.below(shape.labels)]);
      labels.resize(1 + random.below(shape.labels));
      auto& scores = problem.scores.emplace_back(labels.size());
      std::ranges::generate(scores, score);
      if (random.uniform() < 0.2) labels.clear();
      problem.arcs.push_back({begin, begin + size, scores, labels});
    }
  }
  return problem;
}

/// Walks every path, or every one that takes the `only` steps.
struct Enumeration {
  const Problem& problem;
  const std::vector<LatticeStep>* only = nullptr;
  std::map<std::vector<Label>, double> best{};  ///< for each sequence of outputs

  void walk(Index position, Label state, double score, const std::vector<Label>& outputs,
            std::size_t steps) {
    const double total = score + problem.graph.states[state].log_end;
    if (position == problem.length && total > -HUGE_VAL) {
      double& known = best.try_emplace(outputs, total).first->second;
      known = std::max(known, total);
    }
    for (const LatticeArc& arc : problem.arcs) {
      for (Label i = 0; arc.begin == position && i < std::ssize(arc.log_scores); ++i) {
        read(arc, arc.labels.empty() ? i : arc.labels[i], state, score + arc.log_scores[i], outputs,
             steps);
      }
    }
  }

  void read(const LatticeArc& arc, Label label, Label state, double score,
            const std::vector<Label>& outputs, std::size_t steps) {
    bool found = false;
    for (const StateGraph::Transition& transition : problem.graph.transitions) {
      if (transition.from != state || transition.label != label) continue;
      found = true;
      if (only != nullptr) {
        const LatticeStep& step = only->at(steps);
        if (step.begin != arc.begin || step.end != arc.end || step.label != label ||
            step.output != transition.output) {
          continue;
        }
      }
      std::vector<Label> longer = outputs;
      if (transition.output != kNone) longer.push_back(transition.output);
      walk(arc.end, transition.to, score + transition.log_probability, longer, steps + 1);
    }
    const StateGraph::State& own = problem.graph.states[state];
    if (!found && own.backoff != kNone) {
      read(arc, label, own.backoff, score + own.log_backoff, outputs, steps);
    }
  }
};

std::vector<Label> outputs_of(const LatticePath& path) {
  std::vector<Label> outputs;
  for (const LatticeStep& step : path.steps) {
    if (step.output != kNone) outputs.push_back(step.output);
  }
  return outputs;
}

/// Returns the number of different results.
Index check_against_enumeration(const Problem& problem) {
  Enumeration all{problem};
  all.walk(0, 0, 0, {}, 0);
  std::vector<double> ranked;
  ranked.reserve(all.best.size());
  for (const auto& [outputs, score] : all.best) ranked.push_back(score);
  std::ranges::sort(ranked, std::greater());

  const LatticeDecoder decoder(problem.graph);
  const auto single = decoder.decode(problem.arcs, problem.length);
  for (const std::size_t count : {1, 3, 40}) {
    const auto paths = decoder.decode(problem.arcs, problem.length, static_cast<Index>(count));
    EXPECT_EQ(paths.size(), std::min(count, ranked.size()));
    auto left = all.best;
    for (std::size_t i = 0; i < std::min(paths.size(), ranked.size()); ++i) {
      const std::vector<Label> outputs = outputs_of(paths[i]);
      EXPECT_NEAR(paths[i].log_probability, ranked[i], 1e-12);
      EXPECT_EQ(left.erase(outputs), 1);
      Enumeration one{problem, &paths[i].steps};
      one.walk(0, 0, 0, {}, 0);
      EXPECT_NEAR(one.best.at(outputs), ranked[i], 1e-12);
    }
    if (!paths.empty()) {
      EXPECT_EQ(outputs_of(paths[0]), outputs_of(single.at(0)));
    }
  }
  return std::ssize(ranked);
}

TEST(LatticeDecoder, AgreesWithEnumeration) {
  Random random(1);
  for (const Shape& shape : {Shape{3, 6, 0.7, false, false}, Shape{3, 6, 0.4, true, false},
                             Shape{4, 5, 0.5, true, true}, Shape{9, 3, 0.6, true, false},
                             Shape{150, 2, 0.1, true, false}, Shape{150, 2, 0.1, false, true}}) {
    int with_choice = 0;
    for (int trial = 0; trial < 150; ++trial) {
      SCOPED_TRACE(std::to_string(shape.labels) + " labels, trial " + std::to_string(trial));
      with_choice += check_against_enumeration(random_problem(shape, random)) > 3;
    }
    EXPECT_GT(with_choice, 20);
  }
}

/// Two words of one state each, in a loop.
StateGraph word_loop() {
  StateGraph graph{2, {{-HUGE_VAL}, {}, {}}, {{1, 1, 0, kNone, 0}, {2, 2, 1, kNone, 0}}};
  for (Label from = 0; from < 3; ++from) {
    for (Label word = 0; word < 2; ++word) {
      graph.transitions.push_back({from, word + 1, word, word, -1});
    }
  }
  return graph;
}

TEST(LatticeDecoder, CountlessTiedAlignmentsAreOneResult) {
  const auto paths = LatticeDecoder(word_loop()).decode(Matrix<double>(3000, 2), 7);
  std::vector<double> scores;
  scores.reserve(paths.size());
  for (const LatticePath& path : paths) scores.push_back(path.log_probability);
  EXPECT_EQ(scores, (std::vector<double>{-1, -1, -2, -2, -2, -2, -3}));
  EXPECT_EQ(paths[6].steps.size(), 3000);
}

TEST(LatticeDecoder, NamesWhatIsWrong) {
  const auto refused = [](const std::string& message, const auto& damage) {
    StateGraph graph = word_loop();
    damage(graph);
    EXPECT_TRUE(fails_with<ParameterError>(message, [&] { const LatticeDecoder decoder(graph); }));
  };
  refused("0 states", [](StateGraph& graph) { graph.states.clear(); });
  refused("transition 1 leads", [](StateGraph& graph) { graph.transitions[1].to = 3; });
  refused("has label 2", [](StateGraph& graph) { graph.transitions[1].label = 2; });
  refused("of nan", [](StateGraph& graph) { graph.transitions[1].log_probability = NAN; });
  refused("state 1 backs off to", [](StateGraph& graph) { graph.states[1].backoff = 3; });
  refused("circle", [](StateGraph& graph) { graph.states[1].backoff = 1; });

  const LatticeDecoder decoder(word_loop());
  const std::vector<double> scores{0, 0}, broken{0, NAN};
  const std::vector<Label> twice{1, 1}, outside{0, 2};
  for (const auto& [message, arc] : std::map<std::string, LatticeArc>{
           {"from 0 to 2", {0, 2, scores}},
           {"label 1 has a log score of nan at position 0", {0, 1, broken}},
           {"label 1 twice", {0, 1, scores, twice}},
           {"has label 2", {0, 1, scores, outside}}}) {
    const std::vector arcs{arc};
    EXPECT_TRUE(fails_with<DataError>(message, [&] { decoder.decode(arcs, 1); }));
    EXPECT_EQ(decoder.decode(Matrix<double>(1, 2), 5).size(), 2);
  }
}

}  // namespace
}  // namespace covey::testing
