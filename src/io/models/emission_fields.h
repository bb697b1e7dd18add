// Emissions as members of a JSON object, for the files of mixtures and HMMs.
#pragma once

#include "covey/emissions.h"
#include "covey/error.h"
#include "covey/mixture_file.h"

namespace covey {

/// "covariance_type", "means" and "covariances". The last is shaped as in scikit-learn; several
/// tied covariances are a list of matrices.
void write_gaussian(const GaussianEmission& model, Json& object);
/// Checks the shapes. The values are left to `validate`. Only if `grouped` may there be several
/// tied covariances.
GaussianEmission read_gaussian(const JsonField& object, bool grouped = false);

/// One list for each column.
Json::Array write_symbols(const std::vector<ColumnSymbols>& symbols);
/// `count` distinct numbers, or as many distinct strings.
ColumnSymbols read_symbols(const JsonField& field, Index count);
/// The symbols of each column: from its list or, if there are no `lists`, 0, 1, 2 and so on.
std::vector<ColumnSymbols> read_symbols(std::span<const JsonField> lists,
                                        const CategoricalEmission& model);

/// Calls `validate`, and turns its complaint into one about the file.
template <class Model>
void validate_as_data(const Model& model) {
  try {
    validate(model);
  } catch (const ParameterError& error) {
    throw DataError(error.what());
  }
}

}  // namespace covey
