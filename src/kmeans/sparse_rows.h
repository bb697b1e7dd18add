#pragma once

#include "kmeans/rows.h"

namespace covey::kmeans {

template <class T>
std::unique_ptr<Rows> make_sparse_rows(const CsrView<T>& data, Weights weights, bool unit_length,
                                       const Executor& executor);

}  // namespace covey::kmeans
