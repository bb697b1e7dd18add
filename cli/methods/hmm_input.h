// Sequences from a table, from lines of symbols, or from FASTA.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "covey/hmm_file.h"
#include "method.h"

namespace covey::cli {

enum class Family { gaussian, poisson, categorical, multinomial };
enum class Tokens { words, letters };
enum class BlankLines { split, ignore };

struct SequenceArguments {
  std::string sequence_column;
  std::string state_column;
  std::string weight_column;
  std::optional<Tokens> tokens;
  std::optional<BlankLines> blank_lines;

  void declare(Verb verb, const Options& options);
};

/// The rows are grouped by sequence, which need not be their order in the file.
class SequenceInput {
 public:
  /// `model` gives the names of symbols and states. Without an emission that is `fitted`, it takes
  /// those that it lacks from the data, and `family` is found from the data unless it is given.
  SequenceInput(Dataset& data, const SequenceArguments& arguments, SavedHmm& model, bool fitted,
                std::optional<Family> family = {});

  Family family() const { return family_; }
  Sequences sequences() const { return {*rows_, lengths_, weights_, states_, missing_value_}; }
  const std::vector<std::string>& names() const { return names_; }
  /// What to add to each sequence's log-likelihood to have it in the original units.
  std::vector<double> log_jacobians() const;
  /// Their sum, with the sequences' weights.
  double total_log_jacobian() const;

  /// Values for the grouped rows, put in the file's order.
  std::vector<Label> in_file_order(std::vector<Label> states) const;
  Matrix<double> in_file_order(Matrix<double> probabilities) const;
  /// A state for each grouped row, and perhaps probabilities, as the file's kind suggests: a cell
  /// for each row of a table, a row for each symbol of a line, or a row for each segment of FASTA.
  Output output(std::vector<Label> states, Matrix<double> probabilities,
                const SavedHmm& model) const;

  /// Returns `work()`, and names the place in the file if a sequence is impossible.
  template <class Work>
  auto located(const Work& work) const {
    try {
      return work();
    } catch (const ImpossibleSequence& error) {
      locate(error);
    }
  }

 private:
  [[noreturn]] void locate(const ImpossibleSequence& error) const;
  void read_table(const SequenceArguments& arguments, SavedHmm& model, bool fitted,
                  std::optional<Family> family);
  void read_lines(Tokens tokens, SavedHmm& model);
  void read_records(SavedHmm& model);
  void group_by_name(const Categories& names);
  void split_at_blank_lines(std::optional<BlankLines> rule);
  void take_states(const Categories& known, SavedHmm& model);
  void take_weights(const std::vector<double>& by_row);
  Index file_row(Index row) const { return order_.empty() ? row : order_[row]; }

  Dataset& data_;
  Family family_ = Family::categorical;
  std::optional<Observations> rows_;
  std::vector<Index> lengths_;
  std::vector<double> weights_;
  std::vector<Label> states_;
  std::optional<double> missing_value_;
  std::vector<std::string> names_;
  std::vector<Index> order_;  ///< the file's row of each grouped row; empty if they are the same

  // What `rows_` looks at, unless that is the dataset's numbers.
  std::vector<std::uint8_t> letters_;
  Categories tokens_;
  Matrix<float> codes_;
  Matrix<double> regrouped_;
};

/// The model's names of its states, or "state 0" and so on.
std::vector<std::string> state_names(const SavedHmm& model);
/// The titles of columns with each state's probability.
std::vector<std::string> probability_titles(const SavedHmm& model);

}  // namespace covey::cli
