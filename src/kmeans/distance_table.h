#pragma once

#include "core/executor.h"
#include "covey/matrix.h"

namespace covey::kmeans {

/// Euclidean distances from each of a range of rows to some points. The table may have more columns
/// than there are points. It is float32 only if both rows and points are.
using UseDistances = FunctionRef<void(Range rows, const DenseView& table)>;

/// Calls `use` for consecutive blocks of rows: in order on this thread, or in any order on several.
void for_distance_tables(const DataView& data, const Matrix<double>& points, bool in_order,
                         const Executor& executor, UseDistances use);

}  // namespace covey::kmeans
