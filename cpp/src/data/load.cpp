// From a table in frames to a Movie.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "data/movie.hpp"
#include "data/precision.hpp"
#include "data/survey.hpp"
#include "data/timed.hpp"
#include "kernels/wide.hpp"
#include "runtime/numbers.hpp"
#include "undrift/error.hpp"

namespace undrift {
namespace {

constexpr std::size_t piece_rows = 1 << 13;
constexpr double infinity = std::numeric_limits<double>::infinity();

// What a run of rows holds. Frames are those of all its rows, usable or not.
struct Summary {
  std::size_t kept = 0;
  LeftOut left_out;
  std::int64_t first = std::numeric_limits<std::int64_t>::max();
  std::int64_t last = std::numeric_limits<std::int64_t>::min();
  bool ascending = true;
  std::array<double, 3> low{infinity, infinity, infinity};
  std::array<double, 3> high{-infinity, -infinity, -infinity};
  std::set<double> channels;

  void append(const Summary& next) {
    kept += next.kept;
    left_out.bad_position += next.left_out.bad_position;
    left_out.excluded += next.left_out.excluded;
    ascending = ascending && next.ascending && next.first >= last;
    first = std::min(first, next.first);
    last = std::max(last, next.last);
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], next.low[axis]);
      high[axis] = std::max(high[axis], next.high[axis]);
    }
    for (const double label : next.channels) add_channel(label);
  }

  void add_channel(double label) {
    if (std::isnan(label)) throw Error("a channel is NaN; give every localization a channel");
    channels.insert(label);
    if (channels.size() > limits::channels) {
      throw Error("there are more than " + std::to_string(limits::channels) +
                  " channels, which is the limit; is that the right column?");
    }
  }
};

Summary summarize(const Localizations& locs, const RowFilter& filter, std::size_t begin,
                  std::size_t end) {
  Summary sum;
  RowBlock block;
  double frame = std::numeric_limits<double>::quiet_NaN();
  double label = frame;
  for (std::size_t from = begin; from < end; from += RowBlock::capacity) {
    const std::size_t count = std::min(RowBlock::capacity, end - from);
    locs.frame.read(from, count, block.frame.data());
    for (const double own : std::span(block.frame).first(count)) {
      if (own == frame) continue;
      const std::int64_t number = to_frame(frame = own);
      sum.ascending = sum.ascending && number >= sum.last;
      sum.first = std::min(sum.first, number);
      sum.last = std::max(sum.last, number);
    }
    filter.read_usable(from, end, block, sum.left_out, false);
    sum.kept += block.count;
    for (int axis = 0; axis < filter.dims() && block.count > 0; ++axis) {
      const auto [low, high] = extremes<double>({block.position[axis].data(), block.count});
      sum.low[axis] = std::min(sum.low[axis], low);
      sum.high[axis] = std::max(sum.high[axis], high);
    }
    for (std::size_t i = 0; i < block.count && locs.channel.present(); ++i) {
      if (block.channel[i] != label) sum.add_channel(label = block.channel[i]);
    }
  }
  return sum;
}

Movie allocate(const Summary& all, const RowFilter& filter) {
  if (all.kept == 0) {
    throw Error("no localization can be used: " + std::to_string(all.left_out.bad_position) +
                " have a bad position, and " + std::to_string(all.left_out.excluded) +
                " lie in excluded regions");
  }
  Movie movie;
  movie.dims = filter.dims();
  movie.channels = std::max(1, static_cast<int>(all.channels.size()));
  movie.first_frame = all.first;
  movie.frame_start.assign(all.last - all.first + 2, 0);
  movie.left_out = all.left_out;
  for (int axis = 0; axis < movie.dims; ++axis) {
    movie.origin[axis] = all.low[axis];
    movie.extent[axis] = static_cast<float>(all.high[axis] - all.low[axis]);
    movie.position[axis].resize(all.kept);
  }
  if (filter.states_precision(0)) movie.stated_variance[0].resize(all.kept);
  if (filter.states_precision(2)) movie.stated_variance[1].resize(all.kept);
  if (movie.channels > 1) movie.channel.resize(all.kept);
  return movie;
}

// Copies usable rows into a movie.
struct Copier {
  Movie& movie;
  const RowFilter& filter;
  std::vector<double> labels;

  [[nodiscard]] std::size_t frame(const RowBlock& block, std::size_t i) const {
    return static_cast<std::int64_t>(block.frame[i]) - movie.first_frame;
  }

  // The block's row i goes to row_of(i).
  template <class RowOf>
  void copy(const RowBlock& block, const RowOf& row_of) const {
    const std::size_t count = block.count;
    for (int axis = 0; axis < movie.dims; ++axis) {
      float* to = movie.position[axis].data();
      const double origin = movie.origin[axis];
      for (std::size_t i = 0; i < count; ++i)
        to[row_of(i)] = static_cast<float>(block.position[axis][i] - origin);
    }
    for (const int part : {0, 1}) {
      float* to = movie.stated_variance[part].data();
      for (std::size_t i = 0; to != nullptr && i < count; ++i) {
        const double a = block.precision[2 * part][i];
        const double b = block.precision[1 + part][i];
        const double variance = (a * a + b * b) / 2;
        to[row_of(i)] =
            static_cast<float>(usable_precision(a) ? (usable_precision(b) ? variance : 0) : 0);
      }
    }
    for (std::size_t i = 0; i < count && movie.channels > 1; ++i)
      movie.channel[row_of(i)] =
          std::ranges::lower_bound(labels, block.channel[i]) - labels.begin();
  }
};

// Rows keep their order, so each piece knows where its own go.
void copy_ascending(const Copier& copier, std::size_t count, const std::vector<Summary>& pieces,
                    const Job& job) {
  std::vector<std::size_t> offset{0};
  for (const Summary& piece : pieces) offset.push_back(offset.back() + piece.kept);
  std::vector<std::vector<std::pair<std::size_t, Row>>> runs(pieces.size());
  job.for_ranges(count, piece_rows, [&](std::size_t begin, std::size_t end) {
    std::vector<std::pair<std::size_t, Row>> frames;
    std::size_t row = offset[begin / piece_rows];
    LeftOut ignored;
    RowBlock block;
    double frame = infinity;
    for (std::size_t from = begin; from < end; from += RowBlock::capacity, row += block.count) {
      copier.filter.read_usable(from, end, block, ignored, true);
      for (std::size_t i = 0; i < block.count; ++i) {
        if (std::exchange(frame, block.frame[i]) != block.frame[i])
          frames.emplace_back(copier.frame(block, i), static_cast<Row>(row + i));
      }
      with_wide_vectors([&] { copier.copy(block, [row](std::size_t i) { return row + i; }); });
    }
    // From each run's first row to its length.
    for (auto run = frames.rbegin(); run != frames.rend(); ++run)
      run->second = static_cast<Row>(std::exchange(row, run->second) - run->second);
    runs[begin / piece_rows] = std::move(frames);
  });
  std::vector<Row>& start = copier.movie.frame_start;
  for (const auto& frames : runs) {
    for (const auto& [frame, rows] : frames) start[frame + 1] += rows;
  }
  std::partial_sum(start.begin(), start.end(), start.begin());
}

void copy_unordered(const Copier& copier, std::size_t count, const Job& job) {
  RowBlock block;
  const auto for_blocks = [&](bool precision, const auto& take) {
    LeftOut ignored;
    for (std::size_t from = 0; from < count; from += RowBlock::capacity) {
      copier.filter.read_usable(from, count, block, ignored, precision);
      take();
      job.poll_if_due();
    }
  };
  std::vector<Row>& start = copier.movie.frame_start;
  for_blocks(false, [&] {
    for (std::size_t i = 0; i < block.count; ++i) ++start[copier.frame(block, i) + 1];
  });
  std::partial_sum(start.begin(), start.end(), start.begin());
  std::vector<Row> next = start;
  for_blocks(true, [&] {
    std::array<Row, RowBlock::capacity> rows;
    for (std::size_t i = 0; i < block.count; ++i) rows[i] = next[copier.frame(block, i)]++;
    copier.copy(block, [&](std::size_t i) { return rows[i]; });
  });
}

template <class T>
void reorder(Buffer<T>& column, const std::vector<std::pair<float, Row>>& order, Row begin,
             std::vector<float>& scratch) {
  if (column.empty()) return;
  scratch.resize(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) scratch[i] = column[order[i].second];
  for (std::size_t i = 0; i < order.size(); ++i) column[begin + i] = static_cast<T>(scratch[i]);
}

// The rows by the coarse value of their y, which leaves a sort little to do.
void presort(std::span<const float> y, Row first, std::vector<std::pair<float, Row>>& order,
             std::vector<Row>& start) {
  const auto ends = std::ranges::minmax(y);
  const std::size_t buckets = 2 * y.size();
  const float scale = static_cast<float>(buckets - 1) / std::max(ends.max - ends.min, 1e-20F);
  const auto bucket = [&](float at) {
    return std::min<std::size_t>(static_cast<Row>((at - ends.min) * scale), buckets - 1);
  };
  start.assign(buckets, 0);
  for (const float at : y) ++start[bucket(at)];
  std::exclusive_scan(start.begin(), start.end(), start.begin(), 0U);
  order.resize(y.size());
  for (Row i = 0; i < y.size(); ++i) order[start[bucket(y[i])]++] = {y[i], first + i};
}

void sort_within_frames(Movie& movie, const Job& job) {
  const std::vector<int> cuts = cut_by_rows(movie.frame_start, piece_rows);
  const Buffer<float>& x = movie.position[0];
  const Buffer<float>& y = movie.position[1];
  const auto before = [&](const std::pair<float, Row>& a, const std::pair<float, Row>& b) {
    return a.first != b.first ? a.first < b.first : x[a.second] < x[b.second];
  };
  job.for_each(cuts.size() - 1, [&](std::size_t piece) {
    std::vector<std::pair<float, Row>> order;
    std::vector<float> scratch;
    std::vector<Row> start;
    for (int frame = cuts[piece]; frame < cuts[piece + 1]; ++frame) {
      const Row begin = movie.frame_start[frame];
      const Row end = movie.frame_start[frame + 1];
      const auto stop = y.begin() + end;
      if (std::adjacent_find(y.begin() + begin, stop, std::greater_equal{}) == stop) continue;
      presort({y.begin() + begin, stop}, begin, order, start);
      std::ranges::sort(order, before);
      for (Buffer<float>& axis : movie.position) reorder(axis, order, begin, scratch);
      for (Buffer<float>& part : movie.stated_variance) reorder(part, order, begin, scratch);
      reorder(movie.channel, order, begin, scratch);
    }
  });
}

// A scattered few rows without a precision are failed fits. Where many lack it, or all in a stretch
// of the movie, it was lost later, as when tables are joined, and the rows are sound.
void leave_out_failed_fits(Movie& movie, const Job& job) {
  constexpr double most_share = 0.02;
  // Failures at that share do not make such a run by chance.
  constexpr std::size_t stretch_rows = 8;
  const auto most = static_cast<std::size_t>(most_share * static_cast<double>(movie.size())) + 1;
  std::vector<Row> failed;
  for (const Buffer<float>& stated : movie.stated_variance) {
    std::atomic<std::size_t> missing = 0;
    job.for_ranges(stated.size(), 16 * piece_rows, [&](std::size_t begin, std::size_t end) {
      missing += std::count(stated.data() + begin, stated.data() + end, 0.0F);
    });
    if (missing == 0 || missing > most) continue;
    for (Row row = 0, run = 0; row <= stated.size(); ++row) {
      if (row < stated.size() && stated[row] == 0) {
        ++run;
        continue;
      }
      for (; run > 0 && run < stretch_rows; --run) failed.push_back(row - run);
      run = 0;
    }
  }
  std::ranges::sort(failed);
  failed.erase(std::unique(failed.begin(), failed.end()), failed.end());
  if (failed.size() == movie.size()) return;
  movie.left_out.bad_precision = failed.size();
  movie.remove(failed);
}

}  // namespace

Movie load_frames(const Localizations& locs, const Options& options, bool stated_is_least,
                  Job& job) {
  const RowFilter filter(locs, options, RowFilter::Unstated::keep);
  std::vector<Summary> pieces(Job::pieces(locs.count, piece_rows));
  job.for_ranges(locs.count, piece_rows, [&](std::size_t begin, std::size_t end) {
    pieces[begin / piece_rows] = summarize(locs, filter, begin, end);
  });
  Summary all;
  for (const Summary& piece : pieces) all.append(piece);
  std::tie(all.first, all.last) = cover_frames(locs, options, all.first, all.last);

  Movie movie = allocate(all, filter);
  const Copier copier{movie, filter, {all.channels.begin(), all.channels.end()}};
  if (all.ascending) {
    copy_ascending(copier, locs.count, pieces, job);
  } else {
    copy_unordered(copier, locs.count, job);
  }
  sort_within_frames(movie, job);
  leave_out_failed_fits(movie, job);
  movie.stated_is_least = stated_is_least;
  calibrate_precision(movie, job);
  return movie;
}

}  // namespace undrift
