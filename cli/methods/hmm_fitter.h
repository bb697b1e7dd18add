// covey fit hmm
#pragma once

#include <memory>

#include "hmm_input.h"

namespace covey::cli {

/// The options of a fit, and the fit that they ask for.
class HmmFitter {
 public:
  virtual ~HmmFitter() = default;

  virtual void declare(const Options& options) = 0;
  virtual Fit fit(Dataset& data, const FitRequest& request) = 0;
};

/// `arguments` must outlive it.
std::unique_ptr<HmmFitter> make_hmm_fitter(const SequenceArguments& arguments);

}  // namespace covey::cli
