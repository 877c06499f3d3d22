// Estimating one file or several, and watching that from another thread.
#include <atomic>
#include <mutex>
#include <utility>

#include "boundary.hpp"
#include "data/survey.hpp"
#include "handles.hpp"
#include "undrift/undrift.hpp"

using namespace undrift;
using namespace undrift::c;

struct undrift_monitor {
  std::atomic<bool> cancelled = false;
  mutable std::mutex guard;
  std::string stage;
  double done = 0;
};

struct undrift_experiment {
  std::vector<Acquisition> files;
  /// They keep the columns that `files` view.
  std::vector<undrift_table> tables;
  std::optional<Aligned> aligned;
};

namespace {

// 0 is "choose for me", and the choices follow.
template <class T, std::size_t size>
std::optional<T> chosen(int value, const std::array<T, size>& choices, const char* name) {
  if (one_of(value, size, name) == 0) return std::nullopt;
  return choices[value - 1];
}

undrift_options stated_in(const undrift_options* options) {
  if (options == nullptr) return {};
  const undrift_options stated = read(options, "options");
  one_of(stated.reserved, 0, "options.reserved");
  return stated;
}

Options options_from(const undrift_options& stated, undrift_monitor* monitor) {
  constexpr std::array zeros{Zero::first, Zero::mean, Zero::last};
  Options options;
  options.threads = stated.threads;
  options.zero = zeros[one_of(stated.zero, UNDRIFT_ZERO_LAST, "options.zero")];
  options.model = chosen(stated.model, models, "options.model");
  options.exclude_beads = stated.exclude_beads != 0;
  if (monitor == nullptr) return options;
  options.progress = [monitor](std::string_view stage, double done) {
    const std::scoped_lock held(monitor->guard);
    monitor->stage = stage;
    monitor->done = done;
    return !monitor->cancelled;
  };
  return options;
}

// Options and Acquisition name their ends alike.
template <class Ends>
void set_span(const undrift_table& table, Ends& ends) {
  if (!table.span) return;
  const auto [first, last] = *table.span;
  if (table.entries[UNDRIFT_FRAME].column.present()) {
    ends.first_frame = to_frame(first);
    ends.last_frame = to_frame(last);
  } else {
    ends.first_time = first;
    ends.last_time = last;
  }
}

std::size_t index_of(int file, std::size_t files) {
  if (file < 0 || std::cmp_greater_equal(file, files)) {
    throw Refusal("there is no file " + std::to_string(file) + "; the experiment has " +
                  std::to_string(files) + ", counted from 0");
  }
  return static_cast<std::size_t>(file);
}

const Aligned& result_of(const undrift_experiment* experiment, const char* name) {
  const std::optional<Aligned>& aligned = given(experiment, name).aligned;
  if (!aligned) throw Refusal("call undrift_align on the " + std::string(name) + " first");
  return *aligned;
}

}  // namespace

int undrift_monitor_create(undrift_monitor** monitor) {
  return created(monitor, [] { return undrift_monitor{}; });
}

void undrift_monitor_free(undrift_monitor* monitor) { delete monitor; }

int undrift_monitor_read(const undrift_monitor* monitor, char* stage, long long size,
                         double* done) {
  return guarded([&] {
    const std::scoped_lock held(given(monitor, "monitor").guard);
    const std::size_t room = length_of(stage, size, "stage");
    given(done, "done") = monitor->done;
    if (room > 0) stage[monitor->stage.copy(stage, room - 1)] = '\0';
  });
}

int undrift_monitor_cancel(undrift_monitor* monitor) {
  return guarded([&] { given(monitor, "monitor").cancelled = true; });
}

int undrift_estimate(const undrift_table* table, const undrift_options* options,
                     undrift_monitor* monitor, undrift_drift** drift) {
  return created(drift, [&]() -> Drift {
    const Localizations locs = given(table, "table").view();
    const undrift_options stated = stated_in(options);
    Options shared = options_from(stated, monitor);
    set_span(*table, shared);
    switch (one_of(stated.method, UNDRIFT_METHOD_FIDUCIALS, "options.method")) {
      case UNDRIFT_METHOD_BASDI:
        return estimate(locs, Basdi{}, shared);
      case UNDRIFT_METHOD_CORRELATION:
        return estimate(locs, Correlation{}, shared);
      case UNDRIFT_METHOD_FIDUCIALS:
        return estimate(locs, Fiducials{}, shared);
      default:
        return estimate(locs, shared);
    }
  });
}

int undrift_experiment_create(undrift_experiment** experiment) {
  return created(experiment, [] { return undrift_experiment{}; });
}

void undrift_experiment_free(undrift_experiment* experiment) { delete experiment; }

int undrift_experiment_add(undrift_experiment* experiment, const undrift_table* table,
                           const char* name) {
  return guarded([&] {
    Acquisition file;
    file.locs = given(table, "table").view();
    if (name != nullptr) file.name = name;
    set_span(*table, file);
    given(experiment, "experiment").tables.push_back(*table);
    experiment->files.push_back(std::move(file));
    experiment->aligned.reset();
  });
}

int undrift_experiment_use_map(undrift_experiment* experiment, int file,
                               const undrift_experiment* slide, int slide_file) {
  return guarded([&] {
    std::vector<Acquisition>& files = given(experiment, "experiment").files;
    const Aligned& measured = result_of(slide, "slide");
    const std::size_t source = index_of(slide_file, measured.maps.size());
    if (measured.drifts[source].verdict == Verdict::unreliable) {
      throw Refusal("that file of the slide is unreliable, and so is its colour map",
                    UNDRIFT_NOT_APPLIED);
    }
    files[index_of(file, files.size())].map = measured.maps[source];
    experiment->aligned.reset();
  });
}

int undrift_align(undrift_experiment* experiment, const undrift_options* options,
                  undrift_monitor* monitor) {
  return guarded([&] {
    using Kind = Tie::Kind;
    constexpr std::array ties{Kind::sites, Kind::beads, Kind::structure, Kind::together};
    constexpr std::array maps{MapKind::shift, MapKind::similarity, MapKind::affine};
    const std::vector<Acquisition>& files = given(experiment, "experiment").files;
    const undrift_options stated = stated_in(options);
    if (stated.method != UNDRIFT_METHOD_AUTO) {
      throw Refusal("options.method must be UNDRIFT_METHOD_AUTO to align files");
    }
    const Alignment alignment{chosen(stated.tie, ties, "options.tie"),
                              chosen(stated.map, maps, "options.map")};
    experiment->aligned = align(files, alignment, options_from(stated, monitor));
  });
}

int undrift_experiment_drift(const undrift_experiment* experiment, int file,
                             undrift_drift** drift) {
  return created(drift, [&] {
    const std::vector<Drift>& drifts = result_of(experiment, "experiment").drifts;
    return drifts[index_of(file, drifts.size())];
  });
}
