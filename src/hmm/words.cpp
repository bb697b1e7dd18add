#include "hmm/words.h"

#include <algorithm>
#include <cmath>

#include "hmm/observations.h"

namespace covey::hmm {
namespace {

constexpr double kMostTableRows = 5000;
/// Making a row of the table takes about as long as this many steps, for each state.
constexpr double kStepsPerTableRow = 16;

/// The products of every matrix of `left` with every one of `right`. Both are stacked k x k.
Matrix<double> all_products(const Matrix<double>& left, const Matrix<double>& right,
                            Semiring semiring) {
  const Index k = left.cols();
  const bool scaled = semiring == Semiring::scaled;
  Matrix<double> products(left.rows() * right.rows() / k, k, scaled ? 0 : kLogZero);
  double* out = products.data();
  for (Index a = 0; a < left.rows(); a += k) {
    for (Index b = 0; b < right.rows(); b += k) {
      for (Index i = 0; i < k; ++i, out += k) {
        for (Index via = 0; via < k; ++via) {
          const double first = left(a + i, via);
          const double* second = right.row(b + via);
          for (Index j = 0; j < k; ++j) {
            out[j] = scaled ? out[j] + first * second[j] : std::max(out[j], first + second[j]);
          }
        }
      }
    }
  }
  return products;
}

}  // namespace

std::optional<Words> Words::of(const PreparedChain& chain, const HmmEmission& emission,
                               const Sequences& data, Semiring semiring, Direction direction) {
  // A product hides whether its zeros are exact.
  if (!reads_symbols(emission, data) || chain.stride() != kernels::chain_lanes() ||
      (semiring == Semiring::scaled && (chain.one_way() || chain.has_exact_zeros()))) {
    return {};
  }
  const Matrix<double>& probabilities = std::get<CategoricalEmission>(emission).probabilities[0];
  for (const Index length : {4, 2}) {
    const double rows = std::pow(probabilities.cols() + 1, length) * chain.states();
    if (rows <= kMostTableRows && rows * chain.states() * kStepsPerTableRow <= data.rows()) {
      return Words(chain, probabilities, length, semiring, direction);
    }
  }
  return {};
}

Words::Words(const PreparedChain& chain, const Matrix<double>& probabilities, Index length,
             Semiring semiring, Direction direction)
    : states_(chain.states()),
      stride_(chain.stride()),
      length_(length),
      letters_(static_cast<std::int32_t>(probabilities.cols() + 1)) {
  const Transitions& transitions = chain.chain().transitions;
  Matrix<double> products(letters_ * states_, states_);
  for (Index row = 0; row < products.rows(); ++row) {
    const Index i = row % states_;
    const double emission =
        row / states_ < probabilities.cols() ? probabilities(i, row / states_) : 1;
    for (Index j = 0; j < states_; ++j) {
      const double arc = direction == Direction::ahead ? transitions(i, j) : transitions(j, i);
      products(row, j) =
          semiring == Semiring::scaled ? emission * arc : std::log(emission) + std::log(arc);
    }
  }
  for (Index size = 1; size < length; size *= 2)
    products = all_products(products, products, semiring);
  // The padding repeats the last state, as it does in the chain's own weights.
  matrices_ = Buffer<double>(products.rows() * stride_);
  for (Index row = 0; row < products.rows(); ++row) {
    for (Index j = 0; j < stride_; ++j) {
      matrices_[row * stride_ + j] = products(row, std::min(j, states_ - 1));
    }
  }
}

void Words::spell(std::span<std::int32_t> symbols) const {
  const std::int32_t letters = letters_;
  const auto pair = [&](Index at) { return symbols[at] * letters + symbols[at + 1]; };
  const Index count = (std::ssize(symbols) - 1) / length_;
  if (length_ == 2) {
    for (Index w = 0; w < count; ++w) symbols[w + 1] = pair(2 * w);
  } else {
    for (Index w = 0; w < count; ++w)
      symbols[w + 1] = pair(4 * w) * letters * letters + pair(4 * w + 2);
  }
}

}  // namespace covey::hmm
