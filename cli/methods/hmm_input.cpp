#include "hmm_input.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "core/require.h"
#include "covey/fasta.h"
#include "emission_columns.h"
#include "io/text.h"
#include "text.h"

namespace covey::cli {
namespace {

constexpr std::uint8_t kNoLetter = 255;

Family family_of(const HmmEmission& emission) {
  if (std::holds_alternative<CategoricalEmission>(emission)) return Family::categorical;
  if (std::holds_alternative<PoissonEmission>(emission)) return Family::poisson;
  if (std::holds_alternative<MultinomialEmission>(emission)) return Family::multinomial;
  return Family::gaussian;
}

std::string read_text(InputFile& file) {
  std::string text = file.head(file.max_size());
  if (text.starts_with(io::kByteOrderMark)) text.erase(0, io::kByteOrderMark.size());
  return text;
}

/// Text that was pasted from a page or a document has these between its words.
void replace_no_break_spaces(std::string& text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  for (std::size_t at = 0; (at = text.find(kNoBreakSpace, at)) != std::string::npos;) {
    text[at] = text[at + 1] = ' ';
  }
}

/// The bytes of the token that `text` starts with.
std::size_t token_size(std::string_view text, Tokens tokens) {
  if (tokens == Tokens::words) return std::min(text.find_first_of(" \t\r\n"), text.size());
  const auto continues = [](char byte) { return (byte & 0xC0) == 0x80; };
  return std::find_if_not(text.begin() + 1, text.end(), continues) - text.begin();
}

/// A, C, G and T or U for nucleotides, and otherwise the letters that name a residue.
std::vector<std::string> alphabet_of(const std::array<Index, 256>& counts) {
  Index nucleotides = 0;
  for (const char letter : std::string_view("ACGTUN-")) nucleotides += counts[letter];
  if (10 * nucleotides >= 9 * std::reduce(counts.begin(), counts.end())) {
    return {"A", "C", "G", counts['U'] > counts['T'] ? "U" : "T"};
  }
  std::vector<std::string> names;
  for (char letter = 'A'; letter <= 'Z'; ++letter) {
    if (counts[letter] > 0 && letter != 'X') names.emplace_back(1, letter);
  }
  return names;
}

template <class T>
Matrix<double> take(MatrixView<T> rows, std::span<const Index> order) {
  Matrix<double> taken(rows.rows(), rows.cols());
  for (Index i = 0; i < rows.rows(); ++i)
    std::copy_n(rows.row(order[i]), rows.cols(), taken.row(i));
  return taken;
}

}  // namespace

std::vector<std::string> state_names(const SavedHmm& model) {
  return model.states.empty() ? numbered("state ", model.model.n_states()) : model.states;
}

std::vector<std::string> probability_titles(const SavedHmm& model) {
  std::vector<std::string> titles = numbered("p", model.model.n_states());
  for (std::size_t j = 0; j < model.states.size(); ++j) titles[j] = "p " + model.states[j];
  return titles;
}

void SequenceArguments::declare(Verb verb, const Options& options) {
  options.add("--sequence", "COLUMN", sequence_column, "A column that names each row's sequence");
  options.add("--states", "COLUMN", state_column,
              "A column of known states; empty cells are unknown");
  if (verb == Verb::fit) {
    options.add("--weights", "COLUMN", weight_column,
                "A column with the weight of each row's sequence");
  }
  options.add_choice("--tokens", {"words", "letters"}, tokens,
                     "DATA is no table: each line is a sequence of these");
  options.add_choice(
      "--blank-lines", {"split", "ignore"}, blank_lines,
      "Whether they end a sequence. Default: split for symbols, and otherwise ignore");
}

SequenceInput::SequenceInput(Dataset& data, const SequenceArguments& arguments, SavedHmm& model,
                             bool fitted, std::optional<Family> family)
    : data_(data) {
  if (fitted) family = family_of(model.model.emission);
  if (!arguments.tokens && (data.in_parts() || !is_fasta(data.file()))) {
    read_table(arguments, model, fitted, family);
    return;
  }
  require<ParameterError>(
      (arguments.sequence_column + arguments.state_column + arguments.weight_column).empty(),
      "--sequence, --states and --weights name columns, and {} is no table", data.file().name());
  require<DataError>(family.value_or(family_) == family_ && model.symbols.size() <= 1,
                     "{} holds symbols, which this model does not take", data.file().name());
  arguments.tokens ? read_lines(*arguments.tokens, model) : read_records(model);
}

void SequenceInput::read_table(const SequenceArguments& arguments, SavedHmm& model, bool fitted,
                               std::optional<Family> family) {
  const bool remembered = std::ranges::any_of(data_.table().columns(), [&](const Column& column) {
    return match_column({&column.name, 1}, model.sequence_column).has_value();
  });
  if (!arguments.sequence_column.empty() || !remembered) {
    model.sequence_column = arguments.sequence_column;
  }
  if (!model.sequence_column.empty()) group_by_name(data_.set_aside(model.sequence_column));
  if (!arguments.state_column.empty()) take_states(data_.set_aside(arguments.state_column), model);
  std::vector<double> weights;
  if (!arguments.weight_column.empty()) weights = data_.set_aside_numbers(arguments.weight_column);

  family_ = family ? *family : data_.has_numbers() ? Family::gaussian : Family::categorical;
  const auto count = fitted ? std::optional(n_features(model.model.emission)) : std::nullopt;
  std::optional<DenseView> rows;
  if (family_ == Family::categorical) {
    const std::vector<Categories>& columns = data_.symbols(count);
    for (std::size_t c = model.symbols.size(); c < columns.size(); ++c) {
      model.symbols.push_back(symbols_of(columns[c].names));
    }
    rows = codes_ = encode(data_, columns, model.symbols, model.unknown_is_missing);
  } else {
    rows = data_.numbers({MissingValues::keep, false, family_ == Family::gaussian}, count);
    if (family_ != Family::gaussian) check_counts(data_, *rows);
  }
  if (!order_.empty())
    rows = regrouped_ = rows->visit([&](auto view) { return take(view, order_); });
  rows_ = *rows;
  if (lengths_.empty()) split_at_blank_lines(arguments.blank_lines);
  if (!weights.empty()) take_weights(weights);
}

void SequenceInput::group_by_name(const Categories& names) {
  names_ = names.names;
  lengths_.resize(names_.size());
  for (Index row = 0; row < std::ssize(names.codes); ++row) {
    if (names.codes[row] < 0) fail<DataError>("{}: the sequence is not named", data_.locate(row));
    ++lengths_[names.codes[row]];
  }
  if (std::ranges::is_sorted(names.codes)) return;
  order_.resize(names.codes.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [&](Index row) { return names.codes[row]; });
}

void SequenceInput::split_at_blank_lines(std::optional<BlankLines> rule) {
  std::vector<Index> ends = data_.table().rows_after_blank_lines();
  std::erase_if(ends, [&](Index row) { return row == 0 || row >= rows_->rows(); });
  const bool split = rule ? rule == BlankLines::split : family_ == Family::categorical;
  if (!rule && !ends.empty()) {
    complain(
        "note",
        split ? fmt::format(
                    "Blank lines cut the rows into {} sequences; --blank-lines ignore joins them.",
                    ends.size() + 1)
              : "The rows are one sequence; --blank-lines split cuts it at the blank lines.");
  }
  if (!split) ends.clear();
  ends.push_back(rows_->rows());
  std::adjacent_difference(ends.begin(), ends.end(), std::back_inserter(lengths_));
  names_ = numbered("", std::ssize(lengths_), 1);
}

void SequenceInput::take_states(const Categories& known, SavedHmm& model) {
  const Index k = model.model.n_states();
  require<DataError>(k > 0 || !known.names.empty(), "the column of states is empty");
  if (k == 0) model.states = names_of(symbols_of(known.names));
  const std::vector<std::string> names = model.states.empty() ? numbered("", k) : model.states;
  const SymbolPlaces states(names);
  std::vector<Label> places;
  for (const std::string& name : known.names) {
    const std::optional<Label> place = states.find(name);
    if (!place) {
      const Index row = std::ranges::find(known.codes, std::ssize(places)) - known.codes.begin();
      fail<DataError>("{}: the state {} is not one of the model's: {}", data_.locate(row),
                      io::excerpt(name), format_list(names));
    }
    places.push_back(*place);
  }
  for (Index row = 0; row < std::ssize(known.codes); ++row) {
    const Label code = known.codes[file_row(row)];
    states_.push_back(code < 0 ? -1 : places[code]);
  }
}

void SequenceInput::take_weights(const std::vector<double>& by_row) {
  Index row = 0;
  for (const Index length : lengths_) {
    weights_.push_back(by_row[file_row(row)]);
    for (const Index end = row + length; row < end; ++row) {
      if (by_row[file_row(row)] == weights_.back() && weights_.back() >= 0) continue;
      fail<DataError>("{}: expected one weight, not negative, in all rows of a sequence",
                      data_.locate(file_row(row)));
    }
  }
}

void SequenceInput::read_lines(Tokens tokens, SavedHmm& model) {
  std::string text = read_text(data_.file());
  if (tokens == Tokens::words) replace_no_break_spaces(text);
  std::unordered_map<std::string_view, Label> codes;
  std::vector<Index> first_lines;
  Index line = 1;
  Index last_line = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const bool line_end = rest[0] == '\n' || rest[0] == '\r';
    line += line_end && !rest.starts_with("\r\n");
    const std::string_view token = rest.substr(0, line_end ? 0 : token_size(rest, tokens));
    rest.remove_prefix(std::max<std::size_t>(token.size(), 1));
    if (token.empty()) continue;
    if (std::exchange(last_line, line) != line) {
      names_.push_back(std::to_string(line));
      lengths_.push_back(0);
    }
    const auto [place, is_new] = codes.try_emplace(token, codes.size());
    if (is_new) {
      require<DataError>(io::is_utf8(token) && token.find('\0') == std::string_view::npos,
                         "{}, line {}: the text is not UTF-8; --encoding names another encoding",
                         data_.file().name(), line);
      tokens_.names.emplace_back(token);
      first_lines.push_back(line);
    }
    tokens_.codes.push_back(place->second);
    ++lengths_.back();
  }
  require<DataError>(!lengths_.empty(), "{} holds no symbols", data_.file().name());

  if (model.symbols.empty()) model.symbols = {symbols_of(tokens_.names)};
  const SymbolPlaces known(names_of(model.symbols[0]));
  std::vector<float> places;
  for (const std::string& name : tokens_.names) {
    const std::optional<Label> place = known.find(name);
    require<DataError>(place || model.unknown_is_missing,
                       "{}, line {}: the model has not seen the symbol {}", data_.file().name(),
                       first_lines[places.size()], io::excerpt(name));
    places.push_back(place ? static_cast<float>(*place) : NAN);
  }
  codes_ = Matrix<float>(std::ssize(tokens_.codes), 1);
  std::ranges::transform(tokens_.codes, codes_.data(), [&](Label code) { return places[code]; });
  rows_ = codes_;
}

void SequenceInput::read_records(SavedHmm& model) {
  Fasta fasta = read_fasta(data_.file());
  std::array<Index, 256> counts{};
  for (const std::uint8_t letter : fasta.letters) ++counts[letter];
  const std::vector<std::string> own = alphabet_of(counts);
  if (model.symbols.empty()) model.symbols = {own};
  const std::vector<std::string> names = names_of(model.symbols[0]);
  require<DataError>(!names.empty(), "{} holds no letter that names a residue",
                     data_.file().name());

  std::array<std::uint8_t, 256> codes{};
  codes.fill(kNoLetter);
  for (std::size_t j = 0; j < std::min<std::size_t>(names.size(), kNoLetter); ++j) {
    const auto letter = static_cast<unsigned char>(names[j].empty() ? 0 : names[j][0]);
    if (names[j].size() == 1) codes[std::toupper(letter)] = static_cast<std::uint8_t>(j);
  }
  // DNA and RNA differ in name only. Any other letter outside the file's own alphabet, such as N,
  // says that the residue is not known.
  if (own.size() == 4 && (codes['T'] == kNoLetter || codes['U'] == kNoLetter)) {
    codes['T'] = codes['U'] = std::min(codes['T'], codes['U']);
  }
  for (const std::string& name : own) {
    require<DataError>(
        codes[name[0]] != kNoLetter || counts[name[0]] == 0 || model.unknown_is_missing,
        "{} holds {}, which is not one of the model's symbols: {}", data_.file().name(), name,
        format_list(names));
  }
  for (std::uint8_t& letter : fasta.letters) letter = codes[letter];
  letters_ = std::move(fasta.letters);
  lengths_ = std::move(fasta.lengths);
  names_ = std::move(fasta.names);
  missing_value_ = kNoLetter;
  rows_ = MatrixView(letters_.data(), std::ssize(letters_), Index{1});
}

std::vector<double> SequenceInput::log_jacobians() const {
  std::vector<double> sums(lengths_.size());
  for (Index s = 0, row = 0; data_.scaling().kind != ScalingKind::none && s < std::ssize(sums);
       ++s) {
    for (Index t = 0; t < lengths_[s]; ++t) sums[s] += data_.log_jacobian(file_row(row++));
  }
  return sums;
}

double SequenceInput::total_log_jacobian() const {
  const std::vector<double> each = log_jacobians();
  return weights_.empty() ? std::reduce(each.begin(), each.end())
                          : std::transform_reduce(each.begin(), each.end(), weights_.begin(), 0.0);
}

std::vector<Label> SequenceInput::in_file_order(std::vector<Label> states) const {
  if (order_.empty()) return states;
  std::vector<Label> moved(states.size());
  for (Index row = 0; row < std::ssize(states); ++row) moved[order_[row]] = states[row];
  return moved;
}

Matrix<double> SequenceInput::in_file_order(Matrix<double> probabilities) const {
  if (order_.empty()) return probabilities;
  std::vector<Index> grouped(order_.size());
  for (Index row = 0; row < std::ssize(order_); ++row) grouped[order_[row]] = row;
  return take(probabilities.view(), grouped);
}

Output SequenceInput::output(std::vector<Label> states, Matrix<double> probabilities,
                             const SavedHmm& model) const {
  const Index k = probabilities.cols();
  Output output;
  if (!data_.is_table()) {
    // Each output row covers a run of equal states, or for tokens a single one.
    std::vector<Label> sequences, run_states;
    std::vector<double> starts, ends, means;
    for (Index s = 0, first = 0; s < std::ssize(lengths_); first += lengths_[s++]) {
      for (Index begin = first, end = first; begin < first + lengths_[s]; begin = end) {
        const Index limit = letters_.empty() ? begin + 1 : first + lengths_[s];
        while (end < limit && states[end] == states[begin]) ++end;
        sequences.push_back(static_cast<Label>(s));
        run_states.push_back(states[begin]);
        starts.push_back(static_cast<double>(begin - first + 1));
        ends.push_back(static_cast<double>(end - first));
        means.resize(means.size() + k);
        for (Index at = begin * k; at < end * k; ++at) {
          means[means.size() - k + at % k] += probabilities.data()[at] / (end - begin);
        }
      }
    }
    const auto whole_numbers = [](std::string name, std::vector<double> values) {
      return OutputColumn{std::move(name),
                          [values = std::move(values)](Index row, std::string& text) {
                            text += std::to_string(static_cast<Index>(values[row]));
                          }};
    };
    output.rows = std::ssize(sequences);
    output.columns.push_back(label_column("sequence", std::move(sequences), names_));
    output.columns.push_back(
        whole_numbers(letters_.empty() ? "position" : "start", std::move(starts)));
    output.columns.push_back(letters_.empty() ? label_column("symbol", tokens_.codes, tokens_.names)
                                              : whole_numbers("end", std::move(ends)));
    states = std::move(run_states);
    probabilities = Matrix<double>(*output.rows, k, std::move(means));
  }
  output.columns.push_back(label_column("state", in_file_order(std::move(states)), model.states));
  if (k > 0)
    append_columns(output, probability_titles(model), in_file_order(std::move(probabilities)));
  return output;
}

void SequenceInput::locate(const ImpossibleSequence& error) const {
  const Index row =
      std::reduce(lengths_.begin(), lengths_.begin() + error.sequence, error.position);
  fail<DataError>("{}: sequence {} is impossible under the model: no path {} position {}",
                  data_.is_table() ? data_.locate(file_row(row)) : data_.file().name(),
                  io::excerpt(names_[error.sequence]),
                  error.at_end ? "is in an end state at" : "explains", error.position + 1);
}

}  // namespace covey::cli
