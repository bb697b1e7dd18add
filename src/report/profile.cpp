// The tables that say what each cluster is.
#include <numeric>

#include "io/text.h"
#include "report/plot.h"
#include "report/sections.h"

namespace covey::report {
namespace {

constexpr Index kMaxProfileColumns = 40;
constexpr Index kMaxTextColumns = 12;
constexpr Index kMaxLevels = 10;
constexpr Index kMaxTraits = 3;

/// How many standard deviations of all rows the cluster's mean is from theirs.
double standing(const Clusters& clusters, Index place, Index column) {
  const io::Moments& all = clusters.overall[column];
  const io::Moments& own = clusters.moments(place, column);
  const double gap = (own.mean - all.mean) / std::sqrt(all.variance());
  return own.count > 0 && std::isfinite(gap) ? gap : 0;
}

/// The first `limit` of 0 to `count` - 1 by falling `weight`.
std::vector<Index> heaviest(Index count, Index limit, FunctionRef<double(Index)> weight) {
  std::vector<double> weights;
  weights.reserve(count);
  for (Index i = 0; i < count; ++i) weights.push_back(weight(i));
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index i) { return weights[i]; });
  order.resize(std::min(count, limit));
  return order;
}

/// Decimals that show a tenth of the column's spread, so that its values line up.
std::string format_like(double value, const io::Moments& column) {
  const double spread = std::sqrt(column.variance());
  if (!(spread > 1e-4 && std::abs(column.mean) + spread < 1e9)) return io::readable(value);
  const int decimals = std::max(0, static_cast<int>(std::ceil(1.3 - std::log10(spread))));
  return fmt::format("{:.{}f}", value, decimals);
}

/// How the levels of a text column fall across the clusters.
class CrossTable {
 public:
  CrossTable(const Report& report, const Clusters& clusters, const Categories& column)
      : column_(column) {
    // Missing cells are the last level.
    totals_.resize(column.names.size() + 1);
    const auto level_of = [&](std::size_t row) {
      return column.codes[row] < 0 ? std::ssize(column.names) : Index{column.codes[row]};
    };
    counts_ = Matrix<Index>(std::ssize(totals_), std::ssize(clusters.listed) + 1);
    sizes_.resize(counts_.cols());
    for (std::size_t row = 0; row < report.labels.size(); ++row) {
      if (report.labels[row] < 0) continue;
      ++counts_(level_of(row), clusters.places[report.labels[row]]);
      ++totals_[level_of(row)];
      ++sizes_[clusters.places[report.labels[row]]];
    }
    rows_ = clusters.labeled;
  }

  Index levels() const { return std::ssize(totals_); }
  Index total(Index level) const { return totals_[level]; }
  Index count(Index level, Index place) const { return counts_(level, place); }
  double share(Index level, Index place) const {
    return static_cast<double>(count(level, place)) / std::max<Index>(sizes_[place], 1);
  }
  double overall_share(Index level) const { return static_cast<double>(total(level)) / rows_; }
  std::string name(Index level) const {
    return level + 1 == levels() ? "(missing)" : io::shorten(column_.names[level], 44);
  }

  /// Cramér's V: 0 if the column says nothing of the clusters, and 1 if one decides the other.
  double association() const {
    double ratios = 0;
    for (Index level = 0; level < levels(); ++level) {
      for (Index place = 0; place < counts_.cols() && total(level) > 0; ++place) {
        ratios += share(level, place) * count(level, place) / total(level);
      }
    }
    const Index sides = std::min(levels() - std::ranges::count(totals_, 0),
                                 counts_.cols() - std::ranges::count(sizes_, 0));
    return sides < 2 ? 0 : std::sqrt(std::max(0.0, ratios - 1) / (sides - 1));
  }

 private:
  const Categories& column_;
  Matrix<Index> counts_;
  std::vector<Index> totals_;
  std::vector<Index> sizes_;
  Index rows_;
};

std::vector<CrossTable> cross_tables(const Report& report, const Clusters& clusters) {
  std::vector<CrossTable> tables;
  tables.reserve(report.categories.size());
  for (const auto& column : report.categories) tables.emplace_back(report, clusters, column.second);
  return tables;
}

Html numeric_traits(const Report& report, const Clusters& clusters, Index place) {
  Html traits;
  const auto size = [&](Index j) { return std::abs(standing(clusters, place, j)); };
  for (const Index j : heaviest(std::ssize(clusters.overall), kMaxTraits, size)) {
    if (size(j) < 0.4) break;
    traits.add("{}{}{} <b>{}</b> ({})", traits.empty() ? "" : ", ", size(j) > 1.5 ? "very " : "",
               standing(clusters, place, j) > 0 ? "high" : "low", column_name(report, j),
               format_like(clusters.moments(place, j).mean, clusters.overall[j]));
  }
  return traits;
}

/// The level of a text column that is most over-represented, if any clearly is.
Html text_trait(const Report& report, const std::vector<CrossTable>& tables, Index place) {
  Html trait;
  double best = report.data ? 0.2 : 0.02;  // with symbols alone, small differences are all there is
  for (std::size_t t = 0; t < tables.size(); ++t) {
    for (Index level = 0; level < tables[t].levels(); ++level) {
      const double excess = tables[t].share(level, place) - tables[t].overall_share(level);
      if (excess <= best) continue;
      best = excess;
      trait = Html("<b>{}</b> is {} in {}", io::shorten(report.categories[t].first, 40),
                   tables[t].name(level), percent(tables[t].share(level, place)));
    }
  }
  return trait;
}

Html cluster_headings(const Report& report, const Clusters& clusters) {
  Html head;
  for (const Index cluster : clusters.listed) head.add("<th>{}</th>", cluster_tag(report, cluster));
  return head;
}

Html level_rows(const CrossTable& cross, Index n_listed) {
  Html rows;
  const auto frequent =
      heaviest(cross.levels(), kMaxLevels, [&](Index i) { return cross.total(i); });
  for (const Index level : frequent) {
    if (cross.total(level) == 0) break;
    rows.add("<tr><th>{}</th>", cross.name(level));
    for (Index place = 0; place < n_listed; ++place) {
      const Index count = cross.count(level, place);
      rows +=
          tinted_cell(-cross.share(level, place),
                      count == 0 ? Html("<small>·</small>") : Html("{}", io::with_commas(count)));
    }
    rows.add("</tr>\n");
  }
  return rows;
}

}  // namespace

Html sizes_section(const Report& report, const Clusters& clusters) {
  const std::vector<CrossTable> tables = cross_tables(report, clusters);
  const bool has_traits = report.data || !tables.empty();
  const auto largest = static_cast<double>(std::ranges::max(clusters.sizes));
  Html rows;
  for (Index place = 0; place < std::ssize(clusters.listed); ++place) {
    const Index cluster = clusters.listed[place];
    const Index size = clusters.sizes[cluster];
    Html traits = numeric_traits(report, clusters, place);
    const Html text = text_trait(report, tables, place);
    traits.add("{}{}", traits.empty() || text.empty() ? "" : "; ", text);
    if (traits.empty() && has_traits && size > 0) traits.add("close to the average of all rows");
    rows.add(
        R"(<tr><th>{}</th><td>{}</td><td>{}</td><td><span class="bar {}" style="width:{:.0f}px">)"
        "</span></td><td class=\"words\">{}</td></tr>\n",
        cluster_tag(report, cluster), io::with_commas(size),
        percent(static_cast<double>(size) / clusters.labeled), color_class(cluster),
        110 * size / largest, traits);
  }
  const Html head(R"(<th>{}</th><th>rows</th><th>share</th><td></td><th class="words">{}</th>)",
                  report.label_name, has_traits ? "what sets it apart" : "");
  return section(
      fmt::format("The {}s", report.label_name),
      (report.data ? "Values in brackets are means." : "") + mention_unlisted(report, clusters),
      table(head, rows));
}

Html profile_section(const Report& report, const Clusters& clusters) {
  if (!report.data) return {};
  const auto explained = [&](Index j) {
    double share = 0;
    for (Index place = 0; place < std::ssize(clusters.listed); ++place) {
      share += clusters.moments(place, j).count * std::pow(standing(clusters, place, j), 2);
    }
    return share / std::max(clusters.overall[j].count, 1.0);
  };
  const auto summary = [&](const io::Moments& moments, Index j) {
    if (moments.count == 0) return Html("<small>·</small>");
    return Html("{} <small>± {}</small>", format_like(moments.mean, clusters.overall[j]),
                format_like(std::sqrt(moments.variance()), clusters.overall[j]));
  };
  const Index cols = report.data->cols();
  Html rows;
  for (const Index j : heaviest(cols, kMaxProfileColumns, explained)) {
    rows.add("<tr><th>{}</th><td>{}</td><td>{}</td>", column_name(report, j), percent(explained(j)),
             summary(clusters.overall[j], j));
    for (Index place = 0; place < std::ssize(clusters.listed); ++place) {
      rows += tinted_cell(standing(clusters, place, j) / 2, summary(clusters.moments(place, j), j));
    }
    rows.add("</tr>\n");
  }
  std::string explanation = fmt::format(
      "Mean ± standard deviation, in the original units. Orange is above the mean of all rows and "
      "blue below it. Columns are ordered by how much of their variance the {}s explain.",
      report.label_name);
  if (cols > kMaxProfileColumns) {
    explanation +=
        fmt::format(" The first {} of {} are shown.", kMaxProfileColumns, io::with_commas(cols));
  }
  const Html head("<th>column</th><th>explained</th><th>all rows</th>{}",
                  cluster_headings(report, clusters));
  return section("Profiles", explanation + mention_unlisted(report, clusters), table(head, rows));
}

Html categories_section(const Report& report, const Clusters& clusters) {
  const std::vector<CrossTable> tables = cross_tables(report, clusters);
  Html panels;
  Index shown = 0;
  for (const Index t : heaviest(std::ssize(tables), kMaxTextColumns,
                                [&](Index i) { return tables[i].association(); })) {
    const Index levels = std::ssize(report.categories[t].second.names);
    if (levels < 2) continue;
    ++shown;
    const Html head(
        "<th>{}</th>{}",
        levels > kMaxLevels ? fmt::format("most frequent of {}", io::with_commas(levels)) : "value",
        cluster_headings(report, clusters));
    panels.add("<div><h3>{} <span>association {:.2f}</span></h3>{}</div>",
               io::shorten(report.categories[t].first, 40), tables[t].association(),
               table(head, level_rows(tables[t], std::ssize(clusters.listed))));
  }
  if (shown == 0) return {};
  std::string explanation = fmt::format(
      "Counts of rows, shaded by their share of the {}. The association is Cramér's V, from 0 "
      "(none) to 1.",
      report.label_name);
  if (std::ssize(tables) > kMaxTextColumns) {
    explanation += fmt::format(" The strongest {} of {} columns are shown.", shown, tables.size());
  }
  return section("Text columns", explanation, Html("<div class=\"grid\">{}</div>", panels));
}

}  // namespace covey::report
