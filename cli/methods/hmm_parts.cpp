#include "hmm_parts.h"

#include "covey/fasta.h"
#include "emission_columns.h"

namespace covey::cli {

std::string_view obstacle_to_parts(const SequenceArguments& arguments, Dataset& data) {
  if (!arguments.state_column.empty()) return "--states";
  if (!arguments.weight_column.empty()) return "--weights";
  if (arguments.tokens) return "--tokens";
  return !data.in_parts() && is_fasta(data.file()) ? "FASTA" : "";
}

SequenceParts::SequenceParts(Dataset& data, SequenceArguments arguments, SavedHmm& model,
                             bool fitted, std::optional<Family> family,
                             const Execution& execution) {
  // With a rule for blank lines there is no note on them, which would count the first piece alone.
  const std::optional<BlankLines> rule = std::exchange(arguments.blank_lines, BlankLines::ignore);
  family_ = SequenceInput(data, arguments, model, fitted, family).family();
  const bool symbols = family_ == Family::categorical;
  parts_ = &data.parts({.symbols = symbols,
                        .sequences = true,
                        .sequence_column = model.sequence_column,
                        .split_at_blank_lines = rule ? rule == BlankLines::split : symbols});
  if (!fitted) model.symbols.clear();
  if (symbols) encode(*parts_, model.symbols, model.unknown_is_missing, execution);
  log_jacobian_ = total_log_jacobian(data.scaling(), *parts_, execution);
}

StoredPaths::StoredPaths(const HmmModel& model, const FileParts& parts,
                         const Execution& execution) {
  predict(model, parts, [&](std::span<const Label> path) { states_.append(path); }, execution);
}

std::vector<Label> StoredPaths::take(Index rows) {
  const Index bytes = rows * Index{sizeof(Label)};
  const io::Mapping next(states_.file(), std::exchange(taken_, taken_ + bytes), bytes,
                         io::kScratchName);
  return {next.as<Label>().begin(), next.as<Label>().end()};
}

}  // namespace covey::cli
