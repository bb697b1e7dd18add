// Between a table's columns and the emissions of mixtures and HMMs.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "covey/mixture_file.h"
#include "method.h"

namespace covey::cli {

/// A column's values in order: numbers if they all are, and all differ as numbers.
ColumnSymbols symbols_of(std::vector<std::string> names);
std::vector<std::string> names_of(const ColumnSymbols& symbols);

/// Finds texts among a model's symbols. Among numbers, "1.0" is "1".
class SymbolPlaces {
 public:
  explicit SymbolPlaces(const std::vector<std::string>& names);

  std::optional<Label> find(const std::string& text) const;

 private:
  std::unordered_map<std::string, Label> by_name_;
  std::unordered_map<double, Label> by_value_;  ///< empty unless they are distinct numbers
};

/// The table's cells as places among `symbols`, and NaN where they are empty.
Matrix<float> encode(Dataset& data, const std::vector<Categories>& columns,
                     const std::vector<ColumnSymbols>& symbols, bool unknown_is_missing = false);

/// As `encode`, for data in parts. It takes the symbols from the data unless they are given.
void encode(FileParts& parts, std::vector<ColumnSymbols>& symbols, bool unknown_is_missing,
            const Execution& execution);

/// Drawn rows in the original units or, with `symbols`, as those.
Output sampled_columns(const Matrix<double>& rows, const std::vector<std::string>& names,
                       const Scaling& scaling, const std::vector<ColumnSymbols>& symbols);

/// As the library does, but it names the place in the file.
void check_counts(Dataset& data, const DenseView& rows);

/// What turns the log-likelihood of the scaled rows into that of the original ones.
double total_log_jacobian(const Dataset& data, Index rows, Weights weights);
double total_log_jacobian(const Scaling& scaling, const FileParts& parts,
                          const Execution& execution);

/// A component's covariance as d x d, or as 1 x d if it is diagonal.
Matrix<double> covariance_matrix(const GaussianEmission& model, Index component);

/// Means, standard deviations and correlations, with one of `names` for each component.
std::string describe_gaussian(const GaussianEmission& model, const ModelFile& file,
                              const std::vector<std::string>& names);

}  // namespace covey::cli
