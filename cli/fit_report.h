#pragma once

#include "method.h"

namespace covey::cli {

/// The page for --report. Where k was given, `method` is run for its neighbours too.
std::string fit_report(const Fit& fit, Dataset& data, Method& method,
                       const std::string& method_name, const FitRequest& request);

}  // namespace covey::cli
