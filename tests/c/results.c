/* Known drift, through each entry point. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static double corrected[3][ROWS];

static void apply(const undrift_drift* drift, const undrift_table* table) {
  SUCCEEDS(undrift_drift_apply(drift, table, 0, corrected[0], corrected[1], corrected[2], ROWS));
}

/* The RMS distance along one axis from the corrected rows to their sites, turned by `angle`. */
static double scatter(const Movie* movie, int axis, double angle) {
  double sum = 0;
  for (int row = 0; row < ROWS; ++row) {
    const double turned[3] = {-angle * movie->site[1][row], angle * movie->site[0][row], 0};
    sum += pow(corrected[axis][row] - movie->site[axis][row] - turned[axis], 2);
  }
  return sqrt(sum / ROWS);
}

static int equal(const double* a, const double* b, long long count) {
  long long same = 0;
  while (same < count && a[same] == b[same]) ++same;
  return same == count;
}

static int same_part(const undrift_drift* a, const undrift_drift* b, int part) {
  long long count_a = 0, count_b = 0;
  double* values_a = part_of(a, part, &count_a);
  double* values_b = part_of(b, part, &count_b);
  const int same = count_a == count_b && equal(values_a, values_b, count_a);
  free(values_a);
  free(values_b);
  return same;
}

/* A result that is rebuilt from its parts corrects as it did. */
static void check_restored(const undrift_drift* drift, const undrift_table* table) {
  static double before[3][ROWS];
  const undrift_info info = info_of(drift);
  undrift_drift* restored = NULL;
  SUCCEEDS(undrift_drift_create(&info, &restored));
  for (int part = 0; part <= UNDRIFT_PRECISION; ++part) {
    long long count = 0;
    double* values = part_of(drift, part, &count);
    SUCCEEDS(undrift_drift_set(restored, part, values, count));
    CHECK(part == UNDRIFT_JUMPS || same_part(drift, restored, part));
    free(values);
  }
  apply(drift, table);
  memcpy(before, corrected, sizeof before);
  apply(restored, table);
  for (int axis = 0; axis < 3; ++axis) CHECK(equal(before[axis], corrected[axis], ROWS));
  undrift_drift_free(restored);
}

static void finds_the_drift_in_3d(const Movie* movie) {
  undrift_table* table = table_of(movie, 3);
  undrift_drift* drift = NULL;
  SUCCEEDS(undrift_estimate(table, NULL, NULL, &drift));
  const undrift_info info = info_of(drift);
  CHECK(info.verdict == UNDRIFT_OK && info.model == UNDRIFT_MODEL_RIGID);
  CHECK(info.dims == 3 && info.first_frame == 1 && info.has_frames && !info.blind_z);
  long long count = 0;
  double* values = part_of(drift, UNDRIFT_VALUES, &count);
  CHECK(count == 3 * FRAMES);
  apply(drift, table);
  for (int axis = 0; axis < 3 && count == 3 * FRAMES; ++axis) {
    CHECK(fabs(values[count - 3 + axis] - speed[axis] * (FRAMES - 1)) < 3);
    CHECK(scatter(movie, axis, 0) < (axis == 2 ? 10.5 : 5.25));
  }
  check_restored(drift, table);
  free(values);
  undrift_drift_free(drift);
  undrift_table_free(table);
}

static void a_view_gives_what_a_copy_does(const Movie* movie) {
  typedef struct {
    unsigned short frame;
    double x, y;
  } Row;
  static Row rows[ROWS];
  for (int row = 0; row < ROWS; ++row) {
    const unsigned short frame = (unsigned short)movie->frame[row];
    rows[row] = (Row){frame, movie->position[0][row], movie->position[1][row]};
  }
  undrift_table *copy = table_of(movie, 2), *view = NULL;
  SUCCEEDS(undrift_table_create(&view));
  SUCCEEDS(
      undrift_table_view(view, UNDRIFT_FRAME, &rows->frame, UNDRIFT_UINT16, ROWS, sizeof(Row)));
  SUCCEEDS(undrift_table_view(view, UNDRIFT_X, &rows->x, UNDRIFT_DOUBLE, ROWS, sizeof(Row)));
  SUCCEEDS(undrift_table_view(view, UNDRIFT_Y, &rows->y, UNDRIFT_DOUBLE, ROWS, sizeof(Row)));
  const undrift_options one_thread = {.size = sizeof one_thread, .threads = 1};
  undrift_drift *a = NULL, *b = NULL;
  SUCCEEDS(undrift_estimate(copy, NULL, NULL, &a));
  SUCCEEDS(undrift_estimate(view, &one_thread, NULL, &b));
  CHECK(same_part(a, b, UNDRIFT_VALUES) && same_part(a, b, UNDRIFT_STDERR));
  undrift_drift_free(a);
  undrift_drift_free(b);
  undrift_table_free(copy);
  undrift_table_free(view);
}

static void options_and_a_span_reach_the_estimator(const Movie* movie) {
  undrift_table* table = table_of(movie, 2);
  SUCCEEDS(undrift_table_set_span(table, -4, FRAMES));
  for (int method = UNDRIFT_METHOD_AUTO; method <= UNDRIFT_METHOD_CORRELATION; ++method) {
    const undrift_options options = {
        .size = sizeof options, .zero = UNDRIFT_ZERO_LAST, .method = method};
    undrift_drift* drift = NULL;
    SUCCEEDS(undrift_estimate(table, &options, NULL, &drift));
    long long count = 0;
    double* values = part_of(drift, UNDRIFT_VALUES, &count);
    CHECK(info_of(drift).first_frame == -4 && count == 2 * (FRAMES + 5));
    CHECK(count > 0 && values[count - 1] == 0 && fabs(values[0] + speed[0] * FRAMES) < 10);
    free(values);
    undrift_drift_free(drift);
  }
  const undrift_options beads = {.size = sizeof beads, .method = UNDRIFT_METHOD_FIDUCIALS};
  undrift_drift* drift = NULL;
  FAILS(undrift_estimate(table, &beads, NULL, &drift), UNDRIFT_BAD_INPUT, "no beads");
  undrift_table_free(table);
}

static void corrects_a_sample_that_turns(void) {
  const double turn = 0.01;
  Movie* movie = record(3, 0, turn);
  undrift_table* table = table_of(movie, 2);
  undrift_drift* drift = NULL;
  SUCCEEDS(undrift_estimate(table, NULL, NULL, &drift));
  CHECK(info_of(drift).model >= UNDRIFT_MODEL_SIMILARITY);
  long long count = 0;
  double* rotation = part_of(drift, UNDRIFT_ROTATION, &count);
  CHECK(count >= 4 && fabs(rotation[count - 2] - rotation[0] - turn) < 0.1 * turn);
  apply(drift, table);
  /* The corrected sample has its mean shape. Without the deformation, this would be 10 nm. */
  CHECK(scatter(movie, 0, turn / 2) < 5.6 && scatter(movie, 1, turn / 2) < 5.6);
  check_restored(drift, table);
  free(rotation);
  undrift_drift_free(drift);
  undrift_table_free(table);
  free(movie);
}

static void corrects_a_table_of_times_and_blinks(const Movie* movie) {
  static double time[ROWS], blink[ROWS];
  for (int row = 0; row < ROWS; ++row) {
    time[row] = 100 + 0.1 * row / PER_FRAME;
    blink[row] = row;
  }
  undrift_table* table = table_of(movie, 2);
  SUCCEEDS(undrift_table_set(table, UNDRIFT_FRAME, NULL, 0));
  SUCCEEDS(undrift_table_set(table, UNDRIFT_TIME, time, ROWS));
  SUCCEEDS(undrift_table_set(table, UNDRIFT_BLINK, blink, ROWS));
  undrift_drift* drift = NULL;
  SUCCEEDS(undrift_estimate(table, NULL, NULL, &drift));
  long long count = 0;
  double* times = part_of(drift, UNDRIFT_TIMES, &count);
  CHECK(!info_of(drift).has_frames);
  CHECK(count > 1 && fabs(times[0] - 100) < 2 && fabs(times[count - 1] - 200) < 2);
  apply(drift, table);
  CHECK(scatter(movie, 0, 0) < 5.4 && scatter(movie, 1, 0) < 5.4);
  check_restored(drift, table);
  free(times);
  undrift_drift_free(drift);
  undrift_table_free(table);
}

static undrift_experiment* experiment_of(const Movie* first, const Movie* second) {
  undrift_experiment* experiment = NULL;
  SUCCEEDS(undrift_experiment_create(&experiment));
  for (int file = 0; file < 2; ++file) {
    undrift_table* table = table_of(file == 0 ? first : second, 2);
    SUCCEEDS(undrift_experiment_add(experiment, table, file == 0 ? NULL : "second"));
    undrift_table_free(table);
  }
  return experiment;
}

static void aligns_two_files(const Movie* first) {
  Movie* second = record(2, 400, 0);
  undrift_table* table = table_of(second, 2);
  undrift_experiment* experiment = experiment_of(first, second);
  undrift_experiment* later = experiment_of(first, second);
  undrift_drift *drift = NULL, *reused = NULL;
  const undrift_options options = {.size = sizeof options, .map = UNDRIFT_MAP_AFFINE};
  SUCCEEDS(undrift_align(experiment, &options, NULL));
  SUCCEEDS(undrift_experiment_drift(experiment, 1, &drift));
  apply(drift, table);
  CHECK(scatter(second, 0, 0) < 5.25 && scatter(second, 1, 0) < 5.25);
  check_restored(drift, table);

  REFUSED(undrift_experiment_drift(experiment, 2, &reused), "no file 2");
  REFUSED(undrift_experiment_use_map(later, -1, experiment, 1), "no file -1");
  SUCCEEDS(undrift_experiment_use_map(later, 1, experiment, 1));
  SUCCEEDS(undrift_align(later, NULL, NULL));
  SUCCEEDS(undrift_experiment_drift(later, 1, &reused));
  long long count = 0;
  double *map = part_of(drift, UNDRIFT_MAP, &count), *again = part_of(reused, UNDRIFT_MAP, &count);
  CHECK(map[0] != 1 && fabs(map[0] - again[0]) < 1e-12);
  free(map);
  free(again);
  undrift_drift_free(drift);
  undrift_drift_free(reused);
  undrift_experiment_free(experiment);
  undrift_experiment_free(later);
  undrift_table_free(table);
  free(second);
}

static void tracks_frame_by_frame(const Movie* movie) {
  undrift_tracker* tracker = NULL;
  undrift_table* table = NULL;
  undrift_drift* drift = NULL;
  undrift_reading now = {.size = sizeof now}, latest = {.size = sizeof latest};
  SUCCEEDS(undrift_tracker_create(2, &tracker));
  SUCCEEDS(undrift_table_create(&table));
  SUCCEEDS(undrift_tracker_push(tracker, 0, table, &now));
  CHECK(now.verdict == UNDRIFT_UNRELIABLE && strlen(undrift_tracker_reason(tracker)) > 0);
  for (int frame = 0; frame < FRAMES; ++frame) {
    for (int axis = 0; axis < 2; ++axis) {
      const double* values = movie->position[axis] + frame * PER_FRAME;
      SUCCEEDS(undrift_table_set(table, UNDRIFT_X + axis, values, PER_FRAME));
    }
    SUCCEEDS(undrift_tracker_push(tracker, 1 + frame, table, NULL));
  }
  SUCCEEDS(undrift_tracker_latest(tracker, &latest));
  CHECK(latest.frame == FRAMES && latest.verdict == UNDRIFT_OK && latest.size == sizeof latest);
  CHECK(fabs(latest.x - speed[0] * FRAMES) < 10 && fabs(latest.y - speed[1] * FRAMES) < 10);
  CHECK(latest.stderr_x > 0 && latest.stderr_x < 5 && *undrift_tracker_reason(tracker) == '\0');

  SUCCEEDS(undrift_tracker_trace(tracker, &drift));
  long long count = 0;
  double* values = part_of(drift, UNDRIFT_VALUES, &count);
  CHECK(count == 2 * (FRAMES + 1) && fabs(values[count - 2] - speed[0] * FRAMES) < 10);

  SUCCEEDS(undrift_tracker_move_stage(tracker, 30, -70, 0));
  for (int axis = 0; axis < 2; ++axis)
    SUCCEEDS(undrift_table_set(table, UNDRIFT_X + axis, NULL, 0));
  SUCCEEDS(undrift_tracker_push(tracker, FRAMES + 1, table, &now));
  CHECK(fabs(now.x - latest.x - 30) < 1 && fabs(now.y - latest.y + 70) < 1);
  free(values);
  undrift_drift_free(drift);
  undrift_table_free(table);
  undrift_tracker_free(tracker);
}

static void a_monitor_follows_and_cancels(const Movie* movie) {
  undrift_table* table = table_of(movie, 2);
  undrift_monitor* monitor = NULL;
  undrift_drift* drift = NULL;
  char stage[4] = "";
  double done = -1;
  SUCCEEDS(undrift_monitor_create(&monitor));
  SUCCEEDS(undrift_estimate(table, NULL, monitor, &drift));
  undrift_drift_free(drift);
  SUCCEEDS(undrift_monitor_read(monitor, stage, sizeof stage, &done));
  CHECK(strlen(stage) == 3 && done >= 0 && done <= 1);
  SUCCEEDS(undrift_monitor_cancel(monitor));
  FAILS(undrift_estimate(table, NULL, monitor, &drift), UNDRIFT_CANCELLED, "cancelled");
  CHECK(drift == NULL);
  undrift_monitor_free(monitor);
  undrift_table_free(table);
}

void test_results(void) {
  Movie* movie = record(1, 0, 0);
  CHECK(strcmp(undrift_version(), UNDRIFT_VERSION) == 0);
  finds_the_drift_in_3d(movie);
  a_view_gives_what_a_copy_does(movie);
  options_and_a_span_reach_the_estimator(movie);
  corrects_a_sample_that_turns();
  corrects_a_table_of_times_and_blinks(movie);
  aligns_two_files(movie);
  tracks_frame_by_frame(movie);
  a_monitor_follows_and_cancels(movie);
  free(movie);
}
