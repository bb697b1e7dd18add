#pragma once

#include <gtest/gtest.h>

#include <string>

#include "covey/error.h"
#include "covey/execution.h"
#include "covey/matrix.h"
#include "covey/random.h"

namespace covey::testing {

/// Runs `body` once for each instruction set that this CPU supports.
template <class Body>
void on_every_instruction_set(const Body& body) {
  const InstructionSet original = instruction_set();
  for (const InstructionSet set : supported_instruction_sets()) {
    SCOPED_TRACE(std::string(name(set)));
    use_instruction_set(set);
    body();
  }
  use_instruction_set(original);
}

/// Whether `body` throws an `ErrorType` whose message contains `expected`.
template <class ErrorType = Error, class Body>
::testing::AssertionResult fails_with(const std::string& expected, const Body& body) {
  try {
    body();
  } catch (const ErrorType& error) {
    if (std::string(error.what()).find(expected) != std::string::npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << "the message was: " << error.what();
  }
  return ::testing::AssertionFailure() << "nothing was thrown";
}

/// Standard normal rows about `groups` normal centres with standard deviation `separation`.
template <class T>
Matrix<T> blobs(Index rows, Index cols, Index groups, double separation, Random& random) {
  Matrix<double> centers(groups, cols);
  for (double& value : centers.values()) value = separation * random.normal();
  Matrix<T> data(rows, cols);
  for (Index i = 0; i < rows; ++i) {
    const double* center = centers.row(random.below(groups));
    for (Index j = 0; j < cols; ++j) data(i, j) = static_cast<T>(center[j] + random.normal());
  }
  return data;
}

}  // namespace covey::testing
