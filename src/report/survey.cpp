#include <numeric>

#include "covey/random.h"
#include "io/text.h"
#include "report/sections.h"

namespace covey::report {
namespace {

constexpr Index kMaxListed = 30;
constexpr Index kMaxSample = 4000;
constexpr Index kMaxSampleValues = 4'000'000;

struct MomentTable {
  Matrix<io::Moments> cells;

  MomentTable& operator+=(const MomentTable& other) {
    for (Index i = 0; i < cells.size(); ++i) cells.data()[i] += other.cells.data()[i];
    return *this;
  }
};

/// A row for each listed cluster, and a last one for the rest.
Matrix<io::Moments> cluster_moments(const Report& report, const Clusters& clusters,
                                    const Executor& executor) {
  const Index cols = report.data->cols();
  const auto of_block = [&](Range rows) {
    MomentTable block{{std::ssize(clusters.listed) + 1, cols}};
    report.data->visit([&](auto data) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        if (report.labels[i] < 0) continue;
        io::Moments* moments = block.cells.row(clusters.places[report.labels[i]]);
        for (Index j = 0; j < cols; ++j) moments[j].add(report.scaling.undo(data(i, j), j));
      }
    });
    return block;
  };
  return executor.sum_blocks(report.data->rows(), 4096, of_block).cells;
}

/// One random row from each of `count` equal runs of the labelled rows.
std::vector<Index> draw_rows(std::span<const Label> labels, Index labeled, Index count) {
  Random random(0);
  std::vector<Index> rows;
  const auto pick = [&](Index run) {
    const Index first = run * labeled / count;
    return first + random.below((run + 1) * labeled / count - first);
  };
  Index wanted = pick(0);
  for (Index i = 0, seen = 0; std::ssize(rows) < count; ++i) {
    if (labels[i] < 0 || seen++ != wanted) continue;
    rows.push_back(i);
    if (std::ssize(rows) < count) wanted = pick(std::ssize(rows));
  }
  return rows;
}

}  // namespace

Matrix<double> complete_rows(const Report& report, const Clusters& clusters,
                             std::span<const Index> rows) {
  Matrix<double> values(std::ssize(rows), report.data->cols());
  report.data->visit([&](auto data) {
    for (Index i = 0; i < values.rows(); ++i) {
      const Index place = clusters.places[report.labels[rows[i]]];
      for (Index j = 0; j < values.cols(); ++j) {
        values(i, j) = data(rows[i], j);
        if (!std::isnan(values(i, j))) continue;
        const io::Moments& known =
            clusters.moments(place, j).count > 0 ? clusters.moments(place, j) : clusters.overall[j];
        values(i, j) = known.count > 0 ? report.scaling.apply(known.mean, j) : 0;
      }
    }
  });
  return values;
}

Clusters survey(const Report& report, const Executor& executor) {
  Clusters clusters;
  clusters.sizes.resize(report.k);
  for (const Label label : report.labels) {
    if (label >= 0) ++clusters.sizes[label], ++clusters.labeled;
  }
  clusters.listed.resize(report.k);
  std::iota(clusters.listed.begin(), clusters.listed.end(), 0);
  std::ranges::stable_sort(clusters.listed, std::greater(),
                           [&](Index c) { return clusters.sizes[c]; });
  clusters.listed.resize(std::min(report.k, kMaxListed));
  std::ranges::sort(clusters.listed);
  clusters.places.assign(report.k, std::ssize(clusters.listed));
  for (Index i = 0; i < std::ssize(clusters.listed); ++i) clusters.places[clusters.listed[i]] = i;
  if (!report.data) return clusters;

  const Index cols = report.data->cols();
  clusters.moments = cluster_moments(report, clusters, executor);
  clusters.overall.resize(cols);
  for (Index i = 0; i < clusters.moments.size(); ++i)
    clusters.overall[i % cols] += clusters.moments.data()[i];
  const Index count =
      std::min({clusters.labeled, kMaxSample, std::max<Index>(300, kMaxSampleValues / cols)});
  clusters.sample = draw_rows(report.labels, clusters.labeled, count);
  return clusters;
}

std::string mention_unlisted(const Report& report, const Clusters& clusters) {
  if (std::ssize(clusters.listed) == report.k) return {};
  return fmt::format(" The {} largest of {} are listed.", clusters.listed.size(),
                     io::count_of(report.k, report.label_name));
}

Html legend(const Report& report, const Clusters& clusters) {
  Html keys("<span>{}</span>", report.label_name);
  for (const Index cluster : clusters.listed)
    keys.add("<span>{}</span>", cluster_tag(report, cluster));
  return Html("<div class=\"legend\">{}</div>\n", keys);
}

}  // namespace covey::report
