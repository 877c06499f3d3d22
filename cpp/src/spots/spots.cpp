// Takes the spots out of a movie.
#include "spots/spots.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "data/precision.hpp"
#include "runtime/numbers.hpp"
#include "spots/find.hpp"
#include "undrift/error.hpp"

namespace undrift {
namespace {

using Found = std::vector<std::vector<Sighting>>;

// The factor that fits the stated variances to the track's second differences, which a steady
// drift does not enter. Their median is blind to jumps and to passing molecules.
float noise_scale(const std::vector<float>& position, const std::vector<float>& variance) {
  constexpr std::size_t sample_size = 4000;
  std::vector<float> ratios;
  for (std::size_t i = 1; i + 1 < position.size(); i += position.size() / sample_size + 1) {
    const float expected = variance[i - 1] + 4 * variance[i] + variance[i + 1];
    if (!Movie::is_known(expected)) continue;
    ratios.push_back(square(position[i - 1] - 2 * position[i] + position[i + 1]) / expected);
  }
  if (ratios.size() < 4) return 1;
  // A hot pixel can be fitted to the very same place in every frame.
  return std::max(quantile(ratios, 0.5) / 0.455F, 1e-3F);  // a squared standard normal's median
}

// While a spot is dark, a molecule nearby can be taken for it. In each block of sightings that has
// dark frames, those far outside the medians of it and its neighbours are made to say nothing.
void discount_strays(SpotTrack& track, int axis) {
  constexpr std::size_t block = 32;
  const std::vector<float>& position = track.position[axis];
  const std::size_t blocks = std::max<std::size_t>(track.size() / block, 1);
  const auto edge = [&](std::size_t k) { return k * track.size() / blocks; };
  const auto middle = [&](std::size_t k) {
    return median(std::vector(position.data() + edge(k), position.data() + edge(k + 1)));
  };
  for (std::size_t k = 0; k < blocks; ++k) {
    const std::size_t span = track.frame[edge(k + 1) - 1] - track.frame[edge(k)] + 1;
    if (10 * (edge(k + 1) - edge(k)) >= 9 * span) continue;
    const auto [low, high] =
        std::minmax({middle(k > 0 ? k - 1 : 0), middle(k), middle(std::min(k + 1, blocks - 1))});
    for (std::size_t i = edge(k); i < edge(k + 1); ++i) {
      const float outside = position[i] - std::clamp(position[i], low, high);
      float& variance = track.variance[axis][i];
      if (square(outside) > 10 * variance) variance = Movie::unknown_variance;
    }
  }
}

std::vector<SpotTrack> to_tracks(const Movie& movie, const Found& found, const Job& job) {
  std::vector<SpotTrack> tracks(found.size());
  job.for_each(found.size(), [&](std::size_t i) {
    SpotTrack& track = tracks[i];
    for (const Sighting& one : found[i]) {
      track.frame.push_back(one.frame);
      for (int axis = 0; axis < movie.dims; ++axis) {
        track.position[axis].push_back(movie.position[axis][one.row]);
        track.variance[axis].push_back(movie.variance(axis)[one.row]);
      }
    }
    for (int axis = 0; axis < movie.dims; ++axis) {
      const float scale = noise_scale(track.position[axis], track.variance[axis]);
      for (float& variance : track.variance[axis]) {
        if (Movie::is_known(variance)) variance *= scale;
      }
      discount_strays(track, axis);
    }
  });
  return tracks;
}

void remove(Movie& movie, const Found& found) {
  if (found.empty()) return;
  std::vector<bool> goes(movie.size());
  for (const auto& sightings : found) {
    for (const Sighting& one : sightings) goes[one.row] = true;
  }
  std::vector<Row> rows;
  for (Row row = 0; row < goes.size(); ++row) {
    if (goes[row]) rows.push_back(row);
  }
  movie.remove(rows);
}

// Around real beads, a few percent of the localizations are strays and double fits.
bool too_few(std::size_t molecules, std::size_t in_spots) {
  return in_spots > 0 && molecules * 10 < in_spots;
}

std::size_t count_rows(std::span<const SpotTrack> tracks) {
  std::size_t rows = 0;
  for (const SpotTrack& track : tracks) rows += track.size();
  return rows;
}

// Beads are the narrowest peak that the first measurement of the precision saw. If they made it
// far too fine, noisier spots were missed, and a second search finds those.
void settle_molecules(Movie& movie, std::vector<SpotTrack>& tracks, const Job& job) {
  const auto recalibrate = [&] {
    if (!tracks.empty() && !spots_alone(movie, tracks)) calibrate_precision(movie, job);
  };
  const double before = movie.precision[0];
  recalibrate();
  if (movie.precision[0] > 1.5 * before) {
    std::vector<SpotTrack> more = take_spots(movie, job);
    std::ranges::move(more, std::back_inserter(tracks));
    if (!more.empty()) recalibrate();
  }
  movie.left_out.spots = count_rows(tracks);
  if (!spots_alone(movie, tracks)) return;
  // With no molecules to measure, the spots' own noise is the better figure.
  for (int axis = 0; axis < movie.dims; ++axis) {
    std::vector<float> noise;
    noise.reserve(tracks.size());
    for (const SpotTrack& track : tracks) noise.push_back(median(track.variance[axis]));
    const double typical = median(noise);
    if (!Movie::is_known(typical)) continue;
    movie.precision[axis] = std::max(movie.precision[axis], std::sqrt(typical));
  }
}

}  // namespace

bool SpotTrack::passes(std::array<double, 2> place, double radius) const {
  for (std::size_t i = 0; i < size(); ++i) {
    if (square(position[0][i] - place[0]) + square(position[1][i] - place[1]) <= square(radius)) {
      return true;
    }
  }
  return false;
}

std::vector<SpotTrack> take_spots(Movie& movie, const Job& job, const SpotHints& hints) {
  const Found found = find_spots(movie, job, hints);
  std::vector<SpotTrack> tracks = to_tracks(movie, found, job);
  remove(movie, found);
  return tracks;
}

std::vector<SpotTrack> separate_spots(Movie& movie, const Job& job, const SpotHints& hints) {
  std::vector<SpotTrack> tracks = take_spots(movie, job, hints);
  settle_molecules(movie, tracks, job);
  return tracks;
}

void require_molecules(std::size_t others) {
  if (others == 0) {
    throw Error(
        "every localization belongs to a bead or a hot pixel, so none is left once they "
        "are excluded; do not exclude the beads, or use the method \"fiducials\"");
  }
}

bool spots_alone(const Movie& molecules, std::span<const SpotTrack> tracks) {
  return too_few(molecules.size(), count_rows(tracks));
}

Movie load_molecules(const Localizations& locs, const Options& options, Job& job,
                     std::vector<Spot>& spots, std::vector<SpotTrack>& tracks) {
  Movie movie = load_movie(locs, options, job);
  Found found = find_spots(movie, job, {});
  tracks = to_tracks(movie, found, job);
  const std::size_t in_spots = count_rows(tracks);
  const std::size_t others = movie.size() - in_spots;
  if (too_few(others, in_spots) && !options.exclude_beads) {
    spots = classify_spots(tracks, movie).spots;
    for (std::size_t i = 0; i < spots.size(); ++i) {
      if (spots[i].used) found[i].clear();
      movie.left_out.spots += found[i].size();
    }
    remove(movie, found);
    tracks.clear();
    return movie;
  }
  require_molecules(others);
  remove(movie, found);
  settle_molecules(movie, tracks, job);
  spots = classify_spots(tracks, movie).spots;
  for (Spot& spot : spots) spot.used = false;
  return movie;
}

Movie load_molecules(const Localizations& locs, const Options& options, Job& job,
                     std::vector<Spot>& spots) {
  std::vector<SpotTrack> tracks;
  return load_molecules(locs, options, job, spots, tracks);
}

}  // namespace undrift
