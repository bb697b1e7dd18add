// What `covey fit` says of a fit, to a person, a script or a report.
#pragma once

#include "method.h"

namespace covey::cli {

using Facts = std::vector<std::pair<std::string, std::string>>;

/// What the model file keeps of the fit.
Json fit_record(const Fit& fit, std::uint64_t seed);
/// The object that --json prints.
Json fit_json(const Fit& fit, Dataset& data, const std::string& method);
Facts fit_facts(const Fit& fit, Dataset& data, const std::string& method);
/// The criteria for each k, and which was picked. Empty if k was given.
std::string format_evidence(const Fit& fit);

}  // namespace covey::cli
