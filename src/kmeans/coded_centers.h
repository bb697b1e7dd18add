#pragma once

#include <vector>

#include "kernels/screen.h"
#include "kmeans/rows.h"

namespace covey::kmeans {

/// Centres as the screen takes them: coded, in groups of near neighbours, and with the distance
/// that each has moved since the last pass.
class CodedCenters {
 public:
  /// `origin` and `scale` are the frame of the rows. Unless `repeated`, there is only one update.
  /// Unless `by_neighborhood`, a centre's slot is its label.
  CodedCenters(kernels::CodeType type, std::vector<double> origin, double scale, Index max_groups,
               bool repeated, bool by_neighborhood);

  /// Returns false if a centre is too far from the frame's origin to be coded.
  bool update(const Centers& centers, const Executor& executor);
  /// Whether the last update kept the groups, so that bounds from before it still hold.
  bool continues() const { return continues_; }

  kernels::ScreenCenters view() const;
  Label label_in(Index slot) const { return static_cast<Label>(label_in_slot_[slot]); }
  const float* framed(Index slot) const { return framed_.row(slot); }
  Index group_of(Label label) const { return group_of_[label]; }

 private:
  void regroup(const Centers& centers);
  bool code(const Centers& centers, Range slots);
  void set_error_terms();

  kernels::CodeType type_;
  std::vector<double> origin_;
  double scale_;
  Index max_groups_;
  bool repeated_;
  bool by_neighborhood_;
  Index group_size_ = 0;
  bool continues_ = false;
  float relative_residual_ = 0;
  Centers previous_;
  AlignedMatrix<float> framed_;
  std::vector<Index> label_in_slot_;
  Buffer<std::int32_t> codes_;
  std::vector<std::int32_t> bias_, group_of_;
  std::vector<float> step_, squared_norm_, residual_, base_, reach_, drift_, group_drift_;
};

}  // namespace covey::kmeans
