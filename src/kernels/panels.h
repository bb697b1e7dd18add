// Float32 distances with a row in each lane, so that nothing is ever reduced across lanes.
//
// A panel is one vector's worth of framed rows, stored by column with its tile's others. A block is
// `kBlockRows` rows of panels; the last block repeats its last row to fill up.
#pragma once

#include <span>

#include "core/range.h"
#include "covey/matrix.h"
#include "kernels/row_set.h"

namespace covey::kernels {

constexpr Index kBlockRows = 128;
/// Centres go through the registers this many at a time.
constexpr int kTileCenters = 4;
/// A limit above any real use.
constexpr Index kMaxCenters = Index{1} << 22;
/// A label that float32 could not settle.
constexpr Label kUnsure = -1;

struct PanelBlock {
  const float* values;  ///< kBlockRows x cols
  Index rows;           ///< those that are not padding
  Index cols;
};

/// Packs `range`, at most `kBlockRows` long, into one block.
template <class T>
void pack_block(RowSet<T> rows, Range range, Frame<T> frame, float* block);

/// The rows of a block that need the caller's attention.
struct Flagged {
  Index count;
  std::int32_t rows[kBlockRows + 16];
  Label old_labels[kBlockRows + 16];
};

/// Sets each row's label to its nearest of `candidates`, or to `kUnsure`. Flags the unsure rows
/// and, with `flag_changes`, those whose label changed.
void nearest_in_block(PanelBlock block, MatrixView<float> centers,
                      std::span<const Label> candidates, bool flag_changes, Label* labels,
                      Flagged& flagged);

/// Each row's nearest two of all centres. `first` may be `kUnsure`; distances are approximate.
struct BlockRunnersUp {
  Label first[kBlockRows];
  Label second[kBlockRows];
  float first_distance[kBlockRows];
  float second_distance[kBlockRows];
};
void two_nearest_in_block(PanelBlock block, MatrixView<float> centers, std::span<const Label> all,
                          BlockRunnersUp& found);

/// Writes the squared distances to the `chosen` points as a table of chosen x kBlockRows.
void block_distances(PanelBlock block, MatrixView<float> points, std::span<const Label> chosen,
                     float* table);

/// A row's place in a tree is a left child, to be compared with the node after it. From the nearer,
/// node n, it goes on to the higher place next_places[n], or that is negative for a leaf. Starts
/// the rows at next_places[0], and leaves each at its leaf, or at a place that is too close to
/// call.
void descend_block(PanelBlock block, MatrixView<float> nodes, std::span<const Label> next_places,
                   Label* places);

/// Writes the lowest value of each column, then the highest.
void bounding_box(PanelBlock block, float* box);

/// Lists the centres that can be nearest to some point of `box`, and returns how many. `columns`
/// holds the centres transposed, each row padded to 16; `scratch` and `survivors` take one such
/// row, and 16 more.
Index centers_near_box(const float* box, MatrixView<float> columns, Index n_centers, float* scratch,
                       Label* survivors);

}  // namespace covey::kernels
