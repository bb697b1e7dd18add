#include "hmm/subsample.h"

#include <algorithm>
#include <numeric>

#include "hmm/observations.h"

namespace covey::hmm {

Subsample::Subsample(const Sequences& data, Index rows, bool may_cut) {
  constexpr Index kWindows = 32;
  Index available = 0;
  for_each_sequence(data, [&](Index sequence, Range all) {
    if (weight_of(data, sequence) > 0) available += all.size();
  });
  complete_ = available <= 2 * rows;
  const Index window = complete_ || !may_cut ? available : divide_up(rows, kWindows);
  const double share = complete_ ? 1 : static_cast<double>(rows) / available;

  std::vector<Range> taken;
  double credit = 0;
  for_each_sequence(data, [&](Index sequence, Range all) {
    for (Index begin = all.begin; weight_of(data, sequence) > 0 && begin < all.end;
         begin += window) {
      const Range part{begin, std::min(begin + window, all.end)};
      credit += share * part.size();
      if (credit <= 0) continue;
      credit -= part.size();
      taken.push_back(part);
      lengths_.push_back(part.size());
      if (!data.weights.empty()) weights_.push_back(data.weights[sequence]);
    }
  });

  rows_ = Matrix<double>(std::reduce(lengths_.begin(), lengths_.end()), data.observations.cols());
  Index filled = 0;
  for (const Range part : taken) {
    copy_rows(data, part, rows_.row(std::exchange(filled, filled + part.size())));
    if (data.states.empty()) continue;
    states_.insert(states_.end(), data.states.begin() + part.begin, data.states.begin() + part.end);
  }
}

}  // namespace covey::hmm
