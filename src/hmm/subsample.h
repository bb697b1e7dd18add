#pragma once

#include <vector>

#include "covey/hmm.h"

namespace covey::hmm {

/// A copy, as doubles, of about `rows` rows of the sequences that have a weight, taken evenly.
class Subsample {
 public:
  /// With `may_cut`, long sequences give windows. Otherwise they are taken whole.
  Subsample(const Sequences& data, Index rows, bool may_cut);

  Sequences sequences() const { return {rows_, lengths_, weights_, states_}; }
  MatrixView<double> rows() const { return rows_; }
  /// Whether nothing that has a weight was left out.
  bool complete() const { return complete_; }

 private:
  Matrix<double> rows_;
  std::vector<Index> lengths_;
  std::vector<double> weights_;
  std::vector<Label> states_;
  bool complete_ = true;
};

}  // namespace covey::hmm
