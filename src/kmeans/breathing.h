// The two halves of a breath: extra centres go where the error is, and then as many are taken from
// where they are least useful. The idea is from Fritzke's breathing k-means.
#pragma once

#include "covey/random.h"
#include "kmeans/partition.h"

namespace covey::kmeans {

/// The centre that is nearest to `center`; itself if there is no other.
Label nearest_other(const Centers& centers, Label center);

/// `centers`, and a new one inside each of up to `count` clusters with a large SSE. The partition's
/// labels must be those of `centers`. `noise`, from 0 up, is how much chance has to say.
Centers breathe_in(const Partition& partition, const Centers& centers, Index count, double noise,
                   Random& random);

/// The `k` of `centers` that are most missed, never dropping two neighbours at once. Those that
/// stay keep their places as far as they can.
Centers breathe_out(Rows& rows, const Centers& centers, Index k, double noise, Random& random);

}  // namespace covey::kmeans
