// What all threads of this machine can do at most, for suites/peak.py.
#include <cstring>

namespace {

#ifdef __AVX512F__
constexpr int kBytes = 64;
#elif defined(__AVX__)
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif
constexpr int kLanes = kBytes / sizeof(float);
using Vector [[gnu::vector_size(kBytes)]] = float;

}  // namespace

/// Returns the count of float32 operations, two for each fused multiply-add.
extern "C" double multiply_and_add(long rounds, float factor, float* result) {
  constexpr int kChains = 12;  // enough to hide the latency
  double count = 0;
#pragma omp parallel reduction(+ : count)
  {
    Vector sums[kChains];
    for (int i = 0; i < kChains; ++i) sums[i] = Vector{} + static_cast<float>(i);
    for (long round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
      for (Vector& sum : sums) sum = sum * factor + factor;
    }
    Vector total{};
    for (const Vector& sum : sums) total += sum;
#pragma omp atomic
    *result += total[0];
    count += 2.0 * kLanes * kChains * static_cast<double>(rounds);
  }
  return count;
}

/// Returns the count of bytes.
extern "C" double read_all(const float* values, long count, float* result) {
  constexpr int kStreams = 4;  // one alone leaves the prefetchers idle
  const long length = count / kStreams / kLanes * kLanes;
#pragma omp parallel
  {
    Vector sums[kStreams] = {};
#pragma omp for
    for (long i = 0; i < length; i += kLanes) {
      for (int stream = 0; stream < kStreams; ++stream) {
        Vector part;
        std::memcpy(&part, values + stream * length + i, kBytes);
        sums[stream] += part;
      }
    }
#pragma omp atomic
    *result += (sums[0] + sums[1] + sums[2] + sums[3])[0];
  }
  return static_cast<double>(kStreams * length) * sizeof(float);
}
