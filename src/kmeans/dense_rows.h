#pragma once

#include "kmeans/rows.h"

namespace covey::kmeans {

template <class T>
std::unique_ptr<Rows> make_dense_rows(MatrixView<T> data, Weights weights, bool unit_length,
                                      SearchPlan plan, const Executor& executor,
                                      MatrixView<double> landmarks);

}  // namespace covey::kmeans
