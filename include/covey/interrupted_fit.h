#pragma once

#include <utility>

#include "covey/error.h"

namespace covey {

/// What an interrupted fit of k-means, a mixture or an HMM throws once it has a model: a
/// `KMeansModel`, a `MixtureModel` or an `HmmModel`.
template <class Model>
class InterruptedFit : public Interrupted {
 public:
  explicit InterruptedFit(Model best) : model(std::move(best)) {}

  Model model;  ///< valid, and the best so far
};

}  // namespace covey
