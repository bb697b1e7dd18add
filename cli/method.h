// What a file in cli/methods/ implements to get `covey fit NAME`, predict, score, sample and show.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "covey/choose_k.h"
#include "covey/model_file.h"
#include "covey/parts_fit.h"
#include "covey/report.h"
#include "covey/summary.h"
#include "dataset.h"
#include "options.h"
#include "terminal.h"

namespace covey::cli {

/// `-k K` gives first == last.
struct KRange {
  Index first = 0;
  Index last = 0;

  bool single() const { return first == last; }
};

struct FitRequest {
  std::optional<KRange> k;  ///< without it, the method picks a range and chooses within it
  std::uint64_t seed = 0;
  bool report = false;  ///< whether `Fit::details` will be used
  PartsOptions parts;
  Execution execution;

  /// For `Dataset::read_in_parts`.
  std::string_view obstacle(bool needs_one_k) const {
    return report ? "--report" : needs_one_k && !(k && k->single()) ? "choosing k" : "";
  }
};

/// A total over the rows: "sse" or "log_likelihood".
struct Objective {
  std::string key;
  double value = 0;
};

struct Fit {
  ModelFile model;  ///< its columns, scaling and record of the fit are filled in afterwards
  Index k = 0;
  std::vector<Label> labels;   ///< for each row that the dataset gave; -1 for none
  std::vector<Index> sizes{};  ///< of the clusters, in place of `labels`, for data in parts
  std::string label_name = "cluster";
  std::vector<std::string> cluster_names{};  ///< written in place of the numbers, if given
  Objective objective;
  FitSummary summary;
  Json extra{};  ///< further members for the summary and --json, such as "bic"
  KEvidence evidence{};
  MethodDetails details{};
  /// Set this only where the data is no table (FASTA): it writes the file for --labels.
  std::function<void(OutputFile&)> write_labels{};
};

struct PredictRequest {
  bool probabilities = false;
  Execution execution;
};

/// Columns with a cell for each row that the dataset gave. Set `rows` where they have rows of their
/// own instead, such as segments, sequences or samples.
struct Output {
  std::vector<OutputColumn> columns;
  std::optional<Index> rows{};
};

struct ScoreRequest {
  bool per_row = false;
  Execution execution;
};

struct Score {
  Objective objective;
  Json extra{};                  ///< further members for the summary and --json
  Output per_row{};              ///< needed only on request
  bool is_of_all_parts = false;  ///< and not only of the pieces so far
};

struct SampleRequest {
  Index count = 0;
  std::uint64_t seed = 0;
  Execution execution;
};

enum class Verb { fit, predict, score, sample };

/// Each verb has an instance of its own, which holds the values of its options. Throw
/// `ParameterError` for a bad call (status 2) and `DataError` for bad data (status 1).
class Method {
 public:
  virtual ~Method() = default;

  /// Except under `fit`, all methods' options share one command, so their names must differ.
  virtual void add_options(Verb /*verb*/, const Options& /*options*/) {}

  virtual Fit fit(Dataset& data, const FitRequest& request) = 0;
  /// These two are called for each piece of data in parts. A score's totals then run on.
  virtual Output predict(const ModelFile& model, Dataset& data, const PredictRequest& request) = 0;
  virtual Score score(const ModelFile& model, Dataset& data, const ScoreRequest& request) = 0;
  /// Rows in the original units. Unless overridden, it says that the model cannot be sampled.
  virtual Output sample(const ModelFile& model, const SampleRequest& request);
  /// The parameters in the original units, for `show` and the summary of `fit`. See text.h.
  virtual std::string describe(const ModelFile& model) = 0;
};

struct MethodEntry {
  int rank = 0;  ///< the order in the help
  std::string name;
  std::string help;
  std::vector<std::string> kinds;  ///< the kinds of model file that it handles
  std::unique_ptr<Method> (*make)() = nullptr;
};

/// A file adds a method with `const RegisterMethod method({10, "name", "help", {"kind"},
/// make<M>});`.
struct RegisterMethod {
  explicit RegisterMethod(MethodEntry entry);
};

template <class M>
std::unique_ptr<Method> make() {
  return std::make_unique<M>();
}

const std::vector<MethodEntry>& methods();
/// The place in `methods()` of the one that handles the model's kind.
std::size_t method_for(const ModelFile& model);

/// A kind of model file that has commands of its own, and shares only `show`.
struct KindEntry {
  std::string kind;
  std::string commands;  ///< such as "covey tag"
  std::string (*describe)(const ModelFile&) = nullptr;
};

struct RegisterKind {
  explicit RegisterKind(KindEntry entry);
};

/// Null unless the model is of such a kind.
const KindEntry* own_commands_of(const ModelFile& model);

/// Returns `read(file)`, and has its errors name the `path` that the file was loaded from.
template <class Read>
auto read_model(const std::string& path, const ModelFile& file, const Read& read) {
  try {
    return read(file);
  } catch (const DataError& error) {
    throw DataError(path + ": " + error.what());
  }
}

/// Returns `work()`. If a signal interrupts it once it has a `Model`, the command saves the file
/// that `to_file` makes of that.
template <class Model, class Work, class ToFile>
auto saving_best(const Work& work, const ToFile& to_file) {
  unwind_on_signals();
  try {
    return work();
  } catch (const InterruptedFit<Model>& interrupt) {
    throw InterruptedFit<ModelFile>(to_file(interrupt.model));
  }
}

/// For a method that goes by distances: the k of `-k K`, or else the best by `choose_k`, whose
/// criteria go into `evidence`.
Index settle_k(const DenseView& rows, const FitRequest& request, const Clusterer& cluster,
               KEvidence& evidence);

/// Output columns that own their values. A label of -1 and a NaN are written as empty cells.
OutputColumn label_column(std::string name, std::vector<Label> labels,
                          std::vector<std::string> label_names = {});
OutputColumn number_column(std::string name, std::vector<double> values);
/// Appends one column for each of `names`, the columns of `values`.
void append_columns(Output& output, const std::vector<std::string>& names, Matrix<double> values);

/// `prefix`0, `prefix`1 and so on.
std::vector<std::string> numbered(std::string_view prefix, Index count, Index first = 0);
/// The model's column names, or "column1" and so on.
std::vector<std::string> column_names(const ModelFile& model, Index count);

}  // namespace covey::cli
