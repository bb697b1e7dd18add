#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "covey/choose_k.h"
#include "covey/execution.h"
#include "covey/matrix.h"
#include "covey/scaling.h"
#include "covey/table.h"

namespace covey {

/// The evidence for a choice of k.
struct KEvidence {
  struct Criterion {
    std::string name;
    std::vector<double> values;  ///< one for each k; NaN where it is undefined
  };
  std::vector<Index> k;  ///< increasing; empty if there is no evidence
  std::vector<Criterion> criteria;
  std::string reason;  ///< why the model's k was picked, as a sentence
};

KEvidence evidence_of(const KChoice& choice);

/// The fits that give a report its criteria against k, where k was given.
struct Comparison {
  Index min_k = 1;
  Index max_k = 1;
  Index rows = 0;  ///< to be sampled, if fewer than there are
  /// Goes before the reason that the fits give for their own pick.
  std::string preface;
};

/// Nothing, where those fits would cost far more than the one that is reported.
std::optional<Comparison> plan_comparison(Index k, Index rows, bool can_sample);

/// What a method adds to its report, in the model's (scaled) units. Any part may be empty.
struct MethodDetails {
  bool silhouettes = false;
  bool cosine = false;                        ///< whether rows count by their direction alone
  Matrix<double> means{};                     ///< k x d; with `covariances`, draws ellipses
  std::vector<Matrix<double>> covariances{};  ///< k of d x d, or of 1 x d for diagonals
  Matrix<double> linkage{};                   ///< SciPy's (n - 1) x 4 matrix; draws the dendrogram
  std::vector<Label> leaf_labels{};   ///< for `linkage`, where its leaves are not the report's rows
  std::vector<double> eigenvalues{};  ///< of the graph's Laplacian, increasing
  Matrix<double> transitions{};       ///< k x k; also marks the rows as a series
  Matrix<double> probabilities{};  ///< of each state: n x k, or means over equal runs of the rows
};

struct Report {
  std::string title;
  std::vector<std::pair<std::string, std::string>> facts;  ///< a name and a value, such as "Rows"
  std::vector<std::string> notes;

  std::span<const Label> labels;  ///< for each row, 0 to k - 1, or -1 for a row that was left out
  Index k = 0;
  std::string label_name = "cluster";
  std::vector<std::string> cluster_names;  ///< empty for numbers

  std::optional<DenseView> data;  ///< a row for each label, as the model saw it; NaN is missing
  std::vector<std::string> columns;
  Scaling scaling;  ///< undone wherever values are shown
  /// Text columns, whether the model used them or not, each with a code for every label.
  std::vector<std::pair<std::string, Categories>> categories;

  KEvidence evidence;
  std::vector<double> objective_history;  ///< as in the fit's summary
  MethodDetails details;
};

/// One self-contained HTML page, without scripts. Its size does not grow with the rows.
std::string render_report(const Report& report, const Execution& execution = {});

}  // namespace covey
