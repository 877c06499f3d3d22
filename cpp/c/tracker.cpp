#include "undrift/tracker.hpp"

#include "boundary.hpp"
#include "handles.hpp"

using namespace undrift;
using namespace undrift::c;

struct undrift_tracker {
  explicit undrift_tracker(int dims) : tracker(dims) {}

  Tracker tracker;
};

namespace {

void write_reading(const Reading& now, undrift_reading* reading) {
  const auto& [x, y, z] = now.value;
  const auto& [error_x, error_y, error_z] = now.standard_error;
  const int verdict = index_in(verdicts, now.verdict);
  write({0, now.frame, x, y, z, error_x, error_y, error_z, verdict, 0}, reading, "reading");
}

}  // namespace

int undrift_tracker_create(int dims, undrift_tracker** tracker) {
  return created(tracker, [&] { return dims; });
}

void undrift_tracker_free(undrift_tracker* tracker) { delete tracker; }

int undrift_tracker_push(undrift_tracker* tracker, long long frame, const undrift_table* table,
                         undrift_reading* reading) {
  return guarded([&] {
    // A push cannot be taken back.
    if (reading != nullptr) size_of(reading, "reading");
    const Reading now = given(tracker, "tracker").tracker.push(frame, given(table, "table").view());
    if (reading != nullptr) write_reading(now, reading);
  });
}

int undrift_tracker_move_stage(undrift_tracker* tracker, double x, double y, double z) {
  return guarded([&] { given(tracker, "tracker").tracker.move_stage({x, y, z}); });
}

int undrift_tracker_latest(const undrift_tracker* tracker, undrift_reading* reading) {
  return guarded([&] { write_reading(given(tracker, "tracker").tracker.latest(), reading); });
}

const char* undrift_tracker_reason(const undrift_tracker* tracker) {
  const char* reason = "";
  guarded([&] { reason = given(tracker, "tracker").tracker.latest().reason; });
  return reason;
}

int undrift_tracker_trace(const undrift_tracker* tracker, undrift_drift** drift) {
  return created(drift, [&] { return given(tracker, "tracker").tracker.trace(); });
}
