// Chooses how many starts to try, and on how many rows. docs/hmm-method.md has the stages.
#pragma once

#include <optional>

#include "hmm/subsample.h"
#include "hmm/trainer.h"

namespace covey::hmm {

class Search {
 public:
  /// The arguments must outlive it.
  Search(const Sequences& data, const Outline& outline, const HmmOptions& options,
         const Executor& executor);

  Index n_starts() const { return n_starts_; }
  /// `all` has all rows.
  EmRun<Iterate> run(const Trainer& all) const;

 private:
  class Stage;

  const Sequences& data_;
  const Outline& outline_;
  const HmmOptions& options_;
  const Executor& executor_;
  Index heat_rows_ = 0;
  Index final_rows_ = 0;
  Index n_starts_ = 1;
  Index n_finalists_ = 1;
};

}  // namespace covey::hmm
