#pragma once

#include <cmath>
#include <istream>
#include <optional>

namespace covey {

/// The CPUs that a container's `cpu.max` pays for, as `docker run --cpus` sets it, rounded up. Such
/// a process still sees all of the machine's CPUs. The file holds a quota, or "max", and a period.
inline std::optional<int> read_cpu_quota(std::istream&& file) {
  double quota = 0, period = 0;
  if (!(file >> quota >> period)) return std::nullopt;
  return static_cast<int>(std::ceil(quota / period));
}

}  // namespace covey
