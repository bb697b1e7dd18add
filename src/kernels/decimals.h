#pragma once

#include <cstdint>
#include <span>

#include "covey/matrix.h"

namespace covey::kernels {

/// Some consecutive fields of a text, read as numbers.
struct Decimals {
  static constexpr Index kMostFields = 256;
  /// This many bytes before each field's end must be readable.
  static constexpr Index kReach = 24;

  /// Correctly rounded, or NaN for a field that is left to a general parser.
  alignas(64) double values[kMostFields];
  alignas(64) std::uint64_t marks[kMostFields];  ///< the count of decimal marks in each
};

/// Reads the fields that lie between the places `ends` of `text`, so one fewer than there are of
/// those. It takes a minus sign, a `mark` and up to 22 digits, and nearly all such numbers where
/// the CPU has vectors and fused multiply-adds.
void read_decimals(const char* text, std::span<const std::uint32_t> ends, char mark, Decimals& out);

}  // namespace covey::kernels
