#include <covey/kmeans.h>

#include <iostream>

int main() {
  const covey::Matrix<float> points(6, 2, {0, 0, 1, 1, 2, 2, 10, 10, 11, 11, 12, 12});
  const covey::KMeansFit fit = covey::fit_kmeans(points, {.n_clusters = 2});
  std::cout << "SSE " << fit.sse << '\n';

  const covey::Matrix<float> more(2, 2, {3, 1, 9, 9});
  for (const covey::Label label : covey::predict(fit.model, more)) {
    std::cout << "a new point is near " << fit.model.centers(label, 0) << '\n';
  }
}
