#include "kernels/mel.h"

#include <algorithm>

#include "kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mel.cpp"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::kernels::HWY_NAMESPACE {

using Floats = Vec<float>;

/// One vector's worth of the columns of a table that is `kFramesAtOnce` wide.
struct Columns {
  float* data;

  HWY_INLINE Floats operator[](Index row) const { return load(data + row * kFramesAtOnce); }
  HWY_INLINE void set(Index row, Floats value) const { store(value, data + row * kFramesAtOnce); }
};

/// Centres, emphasises and tapers the frames. Pairs of samples become the complex points that the
/// FFT starts from, with real parts in the even rows.
HWY_INLINE void prepare_points(const SpectrumPlan& plan, Columns samples, Columns points) {
  const Index length = std::ssize(plan.window);
  Floats mean = broadcast(0.0F);
  for (Index i = 0; i < length; ++i) mean += samples[i];
  mean /= broadcast(static_cast<float>(length));
  const Floats preemphasis = broadcast(plan.preemphasis);
  Floats previous = samples[0] - mean;
  for (Index i = 0; i < 2 * plan.n_bins(); ++i) {
    Floats value = broadcast(0.0F);
    if (i < length) {
      const Floats centred = samples[i] - mean;
      value = hn::NegMulAdd(preemphasis, previous, centred) * broadcast(plan.window[i]);
      previous = centred;
    }
    points.set(2 * plan.bit_reversed[i / 2] + i % 2, value);
  }
}

HWY_INLINE void butterflies(const SpectrumPlan& plan, Columns points) {
  const Index count = plan.n_bins();
  for (Index half = 1; half < count; half *= 2) {
    for (Index j = 0, angle = 0; j < half; ++j, angle += count / half) {
      const Floats cosine = broadcast(plan.cosines[angle]), sine = broadcast(plan.sines[angle]);
      for (Index a = 2 * j; a < 2 * count; a += 4 * half) {
        const Index b = a + 2 * half;
        const Floats turned_real = hn::NegMulAdd(points[b + 1], sine, points[b] * cosine);
        const Floats turned_imag = hn::MulAdd(points[b + 1], cosine, points[b] * sine);
        const Floats real = points[a], imag = points[a + 1];
        points.set(a, real + turned_real);
        points.set(a + 1, imag + turned_imag);
        points.set(b, real - turned_real);
        points.set(b + 1, imag - turned_imag);
      }
    }
  }
}

/// Parts the transforms of the even and the odd samples, and joins them into that of the frame.
HWY_INLINE void power_spectrum(const SpectrumPlan& plan, Columns points, Columns powers) {
  const Index count = plan.n_bins();
  for (Index k = 0; k < count; ++k) {
    const Index a = 2 * k, b = k == 0 ? 0 : 2 * (count - k);
    const Floats cosine = broadcast(plan.cosines[k]), sine = broadcast(plan.sines[k]);
    const Floats odd_real = points[a + 1] + points[b + 1], odd_imag = points[b] - points[a];
    const Floats real =
        hn::MulAdd(odd_real, cosine, hn::NegMulAdd(odd_imag, sine, points[a] + points[b]));
    const Floats imag =
        hn::MulAdd(odd_real, sine, hn::MulAdd(odd_imag, cosine, points[a + 1] - points[b + 1]));
    powers.set(k, hn::MulAdd(real, real, imag * imag) * broadcast(0.25F));
  }
}

void filter_energies(const SpectrumPlan& plan, float* frames, float* scratch) {
  for (Index lane = 0; lane < kFramesAtOnce; lane += kLanes<float>) {
    const Columns samples{frames + lane}, points{scratch + lane};
    const Columns powers{samples.data + plan.n_bins() * kFramesAtOnce};
    prepare_points(plan, samples, points);
    butterflies(plan, points);
    power_spectrum(plan, points, powers);
    for (Index f = 0; f < std::ssize(plan.filters); ++f) {
      Floats sum = broadcast(0.0F);
      Index bin = plan.filters[f].first_bin;
      for (const float weight : plan.filters[f].weights) {
        sum = hn::MulAdd(powers[bin++], broadcast(weight), sum);
      }
      samples.set(f, sum);
    }
  }
}

void cepstra(MatrixView<float> energies, float gain, float floor, MatrixView<float> basis,
             MatrixSpan<float> out) {
  const Tag<float> tag;
  const Index filters = energies.cols();
  std::vector<float> logs(filters + kLanes<float>);
  for (Index t = 0; t < energies.rows(); ++t) {
    for (Index f = 0; f < filters; f += kLanes<float>) {
      const Floats energy = load_first(tag, energies.row(t) + f, filters - f);
      store(log_of_normal(hn::MulAdd(energy, broadcast(gain), broadcast(floor))), &logs[f]);
    }
    for (Index c = 0; c < basis.cols(); c += kLanes<float>) {
      const Index left = std::min(kLanes<float>, basis.cols() - c);
      Floats sum = broadcast(0.0F);
      for (Index f = 0; f < filters; ++f) {
        sum = hn::MulAdd(broadcast(logs[f]), load_first(tag, basis.row(f) + c, left), sum);
      }
      store_first(tag, sum, out.row(t) + c, left);
    }
  }
}

void slopes(MatrixSpan<float> rows, Index first, Index count, Index width) {
  const Tag<float> tag;
  const float unit = 3.0F / static_cast<float>(width * (width + 1) * (2 * width + 1));
  for (Index t = 0; t < rows.rows(); ++t) {
    for (Index c = first; c < first + count; c += kLanes<float>) {
      const Index left = std::min(kLanes<float>, first + count - c);
      Floats sum = broadcast(0.0F);
      for (Index k = 1; k <= width; ++k) {
        const Floats rise = load_first(tag, rows.row(std::min(t + k, rows.rows() - 1)) + c, left) -
                            load_first(tag, rows.row(std::max<Index>(t - k, 0)) + c, left);
        sum = hn::MulAdd(rise, broadcast(unit * static_cast<float>(k)), sum);
      }
      store_first(tag, sum, rows.row(t) + c + count, left);
    }
  }
}

}  // namespace covey::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::kernels {

void filter_energies(const SpectrumPlan& plan, float* frames, float* scratch) {
  COVEY_DISPATCH(filter_energies)(plan, frames, scratch);
}

void cepstra(MatrixView<float> energies, float gain, float floor, MatrixView<float> basis,
             MatrixSpan<float> out) {
  COVEY_DISPATCH(cepstra)(energies, gain, floor, basis, out);
}

void slopes(MatrixSpan<float> rows, Index first, Index count, Index width) {
  COVEY_DISPATCH(slopes)(rows, first, count, width);
}

}  // namespace covey::kernels
#endif
