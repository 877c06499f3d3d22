// The handles that more than one file of the C layer looks into.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "undrift/drift.hpp"
#include "undrift/localizations.hpp"
#include "undrift/undrift.h"

struct undrift_table {
  struct Entry {
    undrift::Column column;
    std::size_t count = 0;
    /// Shared with the experiments to which the table was added.
    std::shared_ptr<const std::vector<double>> copy;
  };

  /// Throws unless the columns are equally long.
  [[nodiscard]] undrift::Localizations view() const;

  std::array<Entry, UNDRIFT_BLINK + 1> entries;
  std::optional<std::array<double, 2>> span;
};

struct undrift_drift {
  explicit undrift_drift(undrift::Drift result);

  undrift::Drift drift;
  std::string reasons;
};

namespace undrift::c {

/// In the order of the C constants. Those of the models start at 1.
inline constexpr std::array verdicts{Verdict::unreliable, Verdict::ok, Verdict::no_drift};
inline constexpr std::array models{Model::rigid, Model::similarity, Model::affine, Model::field};

template <class T, std::size_t size>
int index_in(const std::array<T, size>& all, T one) {
  return static_cast<int>(std::ranges::find(all, one) - all.begin());
}

}  // namespace undrift::c
