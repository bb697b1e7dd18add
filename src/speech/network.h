// Word models joined into one graph, for the lattice decoder.
#pragma once

#include "covey/lattice_decoder.h"
#include "covey/speech.h"
#include "emissions/gaussian_mixture.h"

namespace covey::speech {

/// For a call into the core from one of `executor`'s tasks: one thread, and the same Ctrl-C.
inline Execution within(const Executor& executor) {
  return {1, [&executor](const Progress&) {
            executor.poll();
            return true;
          }};
}

struct Segment {
  Index word = 0;
  Range frames;
};

struct Alignment {
  std::vector<Segment> segments;  ///< the frames between them are silence
  double score = 0;
};

/// Refers to the models, which must outlive it.
class Network {
 public:
  Network(std::span<const WordModel> words, const WordModel& silence, double word_penalty);

  Index n_states() const { return first_states_.back(); }
  /// The frames that the shortest word takes.
  Index least_frames() const { return least_frames_; }

  std::vector<Alignment> decode(MatrixView<float> features, Grammar grammar, Index count,
                                const Executor& executor) const;

 private:
  Matrix<double> log_densities(MatrixView<float> features, const Executor& executor) const;
  StateGraph graph(Grammar grammar, double word_penalty) const;

  std::vector<const WordModel*> units_;  ///< the words, then silence
  std::vector<Label> first_states_;  ///< of each unit, among the states of all; then their count
  Index least_frames_;
  std::vector<PreparedGaussianMixture> emissions_;
  LatticeDecoder one_word_, word_loop_;
};

/// Stretches of features, laid end to end as the HMM calls take them.
class Excerpts {
 public:
  void add(MatrixView<float> features, Range frames);

  Index count() const { return std::ssize(lengths_); }
  MatrixView<float> rows() const { return {values_.data(), rows_, cols_}; }
  Sequences sequences() const { return {rows(), lengths_}; }

 private:
  std::vector<float> values_;
  std::vector<Index> lengths_;
  Index rows_ = 0, cols_ = 0;
};

}  // namespace covey::speech
