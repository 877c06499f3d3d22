// Jitter looks just like noise, so it is measured as what two halves of the field agree on.
#pragma once

#include <array>
#include <cmath>
#include <utility>

#include "runtime/numbers.hpp"

namespace undrift {

class SharedJitter {
 public:
  /// One half of the field in one frame. On average its score is `response` times the jitter.
  struct Half {
    double score = 0;
    double response = 0;
  };

  /// In standard errors: the agreement that is needed to believe in jitter.
  static constexpr double evident = 4;

  /// Takes the next frame. Only changes from frame to frame count, which slow errors do not enter.
  void add(const std::array<Half, 2>& halves) {
    const std::array<Half, 2> before = std::exchange(before_, halves);
    add_changes((halves[0].score - before[0].score) * (halves[1].score - before[1].score),
                halves[0].response * halves[1].response + before[0].response * before[1].response);
  }

  /// Takes the product of the halves' changes, which on average is `response` times the variance.
  void add_changes(double product, double response) {
    agreement_ += product;
    agreement_variance_ += 1.5 * square(product);  // neighbouring changes share a frame
    expected_ += response;
  }

  /// Keeps this share of the past.
  void fade(double kept) {
    agreement_ *= kept;
    agreement_variance_ *= square(kept);
    expected_ *= kept;
  }

  /// nm², or 0 unless the agreement stands out by this many standard errors.
  [[nodiscard]] double variance(double errors = evident) const {
    const bool stands_out = agreement_ > errors * std::sqrt(agreement_variance_);
    return stands_out && expected_ > 0 ? agreement_ / expected_ : 0;
  }

 private:
  std::array<Half, 2> before_{};
  double agreement_ = 0;
  double agreement_variance_ = 0;
  double expected_ = 0;
};

}  // namespace undrift
