// From frames of sound to the energies of a bank of filters, and on to cepstra.
#pragma once

#include <vector>

#include "covey/matrix.h"

namespace covey::kernels {

/// Frames go through the FFT side by side, one in each lane, so that it needs no shuffles.
constexpr Index kFramesAtOnce = 16;

struct Filter {
  Index first_bin = 0;
  std::vector<float> weights{};
};

/// For an FFT of n real points, a power of two, done as one of n / 2 complex points.
struct SpectrumPlan {
  float preemphasis = 0;
  std::vector<float> window{};            ///< at most n long
  std::vector<float> cosines{}, sines{};  ///< of -2 pi k / n, for k below n / 2
  std::vector<Index> bit_reversed{};      ///< n / 2
  std::vector<Filter> filters{};

  Index n_bins() const { return std::ssize(cosines); }
};

/// `frames`, n x `kFramesAtOnce`, has a frame in each column. Its first rows are replaced by the
/// filters' energies. `scratch` is as large.
void filter_energies(const SpectrumPlan& plan, float* frames, float* scratch);

/// Starts each row of `out` with ln(energies x gain + floor) x basis. Needs a positive floor.
void cepstra(MatrixView<float> energies, float gain, float floor, MatrixView<float> basis,
             MatrixSpan<float> out);

/// Sets `count` columns, from `first + count` on, to the least-squares slopes of the `count` before
/// them over `width` rows on each side. The first and last row repeat beyond the ends.
void slopes(MatrixSpan<float> rows, Index first, Index count, Index width);

}  // namespace covey::kernels
