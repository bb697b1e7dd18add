// Two ways to label an embedding of k columns by turning it so that its rows lie near the k axes.
#pragma once

#include <cstdint>
#include <vector>

#include "core/executor.h"

namespace covey {

/// Scales each row that is not zero to length 1.
void normalize_rows(Matrix<double>& rows);

/// The axes are the rows that a QR factorisation with pivoting picks.
std::vector<Label> labels_by_qr(const Matrix<double>& embedding, const Executor& executor);

/// Alternates between the best labels for a rotation and the best rotation for the labels.
std::vector<Label> labels_by_discretizing(Matrix<double> embedding, std::uint64_t seed,
                                          const Executor& executor);

}  // namespace covey
