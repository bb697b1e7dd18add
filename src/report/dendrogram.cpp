#include <map>

#include "core/require.h"
#include "io/text.h"
#include "report/plot.h"
#include "report/sections.h"

namespace covey::report {
namespace {

constexpr Index kMaxLeaves = 120;
constexpr Label kMixed = -1;

/// Lays out the last merges of a tree. It recurses only as deep as there are leaves on show.
class TreeTop {
 public:
  explicit TreeTop(const Report& report)
      : report_(report),
        merges_(report.details.linkage),
        rows_(merges_.rows() + 1),
        first_shown_(2 * rows_ - std::min(rows_, kMaxLeaves)) {
    clusters_ = report.details.leaf_labels;
    if (clusters_.empty()) clusters_.assign(report.labels.begin(), report.labels.end());
    std::vector<bool> used(2 * rows_);
    for (Index i = 0; i < merges_.rows(); ++i) {
      for (const double child : {merges_(i, 0), merges_(i, 1)}) {
        require<DataError>(child >= 0 && child < rows_ + i && !used[static_cast<Index>(child)],
                           "row {} of the linkage matrix does not join two earlier nodes", i);
        used[static_cast<Index>(child)] = true;
      }
      const Label left = clusters_[child(rows_ + i, 0)];
      clusters_.push_back(left == clusters_[child(rows_ + i, 1)] ? left : kMixed);
    }
    place(2 * rows_ - 2);
  }

  Index leaves() const { return leaves_; }

  Html draw() const {
    Axis x{"", {-1.0, static_cast<double>(leaves_)}, {}};
    for (const auto& [cluster, span] : spans_) {
      if (spans_.size() > 30) break;
      x.ticks.push_back({(span.low + span.high) / 2, cluster_name(report_, cluster)});
    }
    Plot plot(x, linear_axis("height of the merge", {0, Extent{0, top_}.padded(0.03).high}, 6),
              kPageWidth, 360);
    for (const auto& [cluster, points] : lines_) {
      plot.line(points, cluster == kMixed ? "ink" : color_class(cluster));
    }
    if (spans_.size() > 1 && highest_within_ < lowest_between_) {
      plot.horizontal_rule((highest_within_ + lowest_between_) / 2);
    }
    return plot.finish("Dendrogram");
  }

 private:
  Index child(Index node, int side) const {
    return static_cast<Index>(merges_(node - rows_, side));
  }

  Point place(Index node) {
    const Label cluster = clusters_[node];
    if (node < first_shown_) {
      if (cluster != kMixed) spans_[cluster].include(leaves_);
      return {static_cast<double>(leaves_++), 0};
    }
    const double height = merges_(node - rows_, 2);
    top_ = std::max(top_, height);
    if (cluster == kMixed) lowest_between_ = std::min(lowest_between_, height);
    if (cluster != kMixed) highest_within_ = std::max(highest_within_, height);
    const Point ends[] = {place(child(node, 0)), place(child(node, 1))};
    for (const int side : {0, 1}) {
      std::vector<Point>& stem = lines_[clusters_[child(node, side)]];
      stem.insert(stem.end(), {ends[side], {ends[side].x, height}, {NAN, NAN}});
    }
    lines_[cluster].insert(lines_[cluster].end(),
                           {{ends[0].x, height}, {ends[1].x, height}, {NAN, NAN}});
    return {(ends[0].x + ends[1].x) / 2, height};
  }

  const Report& report_;
  MatrixView<double> merges_;
  Index rows_;
  Index first_shown_;
  std::vector<Label> clusters_;  // of each node
  std::map<Label, std::vector<Point>> lines_;
  std::map<Label, Extent> spans_;
  Index leaves_ = 0;
  double top_ = 0;
  double highest_within_ = 0;
  double lowest_between_ = HUGE_VAL;
};

}  // namespace

Html dendrogram_section(const Report& report, const Clusters& clusters) {
  if (report.details.linkage.rows() == 0) return {};
  const TreeTop tree(report);
  std::string explanation =
      "Groups merge from the bottom up. Long stems across the dashed cut mean clusters that are "
      "well apart.";
  if (tree.leaves() <= report.details.linkage.rows()) {
    explanation += fmt::format(" The last {} merges are drawn, so each leaf is a group of rows.",
                               tree.leaves() - 1);
  }
  return section("Dendrogram", explanation, legend(report, clusters) += tree.draw());
}

}  // namespace covey::report
