// Sequences from data that is read in parts.
#pragma once

#include "hmm_input.h"
#include "parts/stored_rows.h"

namespace covey::cli {

/// What keeps these sequences from being read in parts, if anything does.
std::string_view obstacle_to_parts(const SequenceArguments& arguments, Dataset& data);

class SequenceParts {
 public:
  /// As `SequenceInput`, which reads the first piece to settle the columns and the family.
  SequenceParts(Dataset& data, SequenceArguments arguments, SavedHmm& model, bool fitted,
                std::optional<Family> family, const Execution& execution);

  Family family() const { return family_; }
  FileParts& parts() const { return *parts_; }
  /// Of the log-likelihood, to have it in the original units.
  double log_jacobian() const { return log_jacobian_; }

 private:
  Family family_;
  FileParts* parts_ = nullptr;
  double log_jacobian_ = 0;
};

/// The best paths of all sequences, kept on disk, since one may run through many pieces.
class StoredPaths {
 public:
  StoredPaths(const HmmModel& model, const FileParts& parts, const Execution& execution);

  /// The states of the next rows.
  std::vector<Label> take(Index rows);

 private:
  parts::Scratch states_;
  Index taken_ = 0;  ///< bytes
};

}  // namespace covey::cli
