/* Null pointers, wrong sizes and unknown constants; structs of older and newer programs. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "check.h"

/* Three frames, with a drift of 1, 2 and 3 nm in x. */
static undrift_drift* small_drift(int verdict, int model) {
  const double values[] = {1, 0, 2, 0, 3, 0};
  const undrift_info info = {sizeof info, 0, 2, verdict, model, 1, 0, 0};
  undrift_drift* drift = NULL;
  SUCCEEDS(undrift_drift_create(&info, &drift));
  SUCCEEDS(undrift_drift_set(drift, UNDRIFT_VALUES, values, 6));
  return drift;
}

static const double three[] = {0, 1, 2};

static undrift_table* small_table(void) {
  undrift_table* table = NULL;
  SUCCEEDS(undrift_table_create(&table));
  for (int column = UNDRIFT_FRAME; column <= UNDRIFT_Y; ++column) {
    SUCCEEDS(undrift_table_set(table, column, three, 3));
  }
  return table;
}

static void null_handles(void) {
  undrift_table* table = small_table();
  undrift_drift* drift = NULL;
  undrift_info info = {sizeof info, 0, 2, UNDRIFT_OK, UNDRIFT_MODEL_RIGID, 1, 0, 0};
  undrift_reading reading = {.size = sizeof reading};
  double out[3];
  long long size = 0;
  char text[8];
  const char* null = "is a null pointer";
  REFUSED(undrift_table_create(NULL), null);
  REFUSED(undrift_table_set(NULL, UNDRIFT_X, three, 3), null);
  REFUSED(undrift_table_view(NULL, UNDRIFT_X, three, UNDRIFT_DOUBLE, 3, 8), null);
  REFUSED(undrift_table_set_span(NULL, 0, 1), null);
  REFUSED(undrift_drift_create(NULL, &drift), null);
  REFUSED(undrift_drift_create(&info, NULL), null);
  REFUSED(undrift_drift_info(NULL, &info), null);
  REFUSED(undrift_drift_shape(NULL, UNDRIFT_VALUES, &size, &size), null);
  REFUSED(undrift_drift_get(NULL, UNDRIFT_VALUES, out, 3), null);
  REFUSED(undrift_drift_set(NULL, UNDRIFT_VALUES, three, 2), null);
  REFUSED(undrift_drift_apply(NULL, table, 0, out, out, out, 3), null);
  REFUSED(undrift_monitor_create(NULL), null);
  REFUSED(undrift_monitor_read(NULL, text, sizeof text, out), null);
  REFUSED(undrift_monitor_cancel(NULL), null);
  REFUSED(undrift_estimate(NULL, NULL, NULL, &drift), null);
  REFUSED(undrift_estimate(table, NULL, NULL, NULL), null);
  REFUSED(undrift_experiment_create(NULL), null);
  REFUSED(undrift_experiment_add(NULL, table, "a"), null);
  REFUSED(undrift_experiment_use_map(NULL, 0, NULL, 0), null);
  REFUSED(undrift_align(NULL, NULL, NULL), null);
  REFUSED(undrift_experiment_drift(NULL, 0, &drift), null);
  REFUSED(undrift_tracker_create(2, NULL), null);
  REFUSED(undrift_tracker_push(NULL, 0, table, &reading), null);
  REFUSED(undrift_tracker_move_stage(NULL, 0, 0, 0), null);
  REFUSED(undrift_tracker_latest(NULL, &reading), null);
  REFUSED(undrift_tracker_trace(NULL, &drift), null);
  CHECK(*undrift_drift_reasons(NULL) == '\0' && *undrift_tracker_reason(NULL) == '\0');
  undrift_table_free(NULL);
  undrift_drift_free(NULL);
  undrift_monitor_free(NULL);
  undrift_experiment_free(NULL);
  undrift_tracker_free(NULL);
  undrift_table_free(table);
}

static void bad_tables(void) {
  undrift_table* table = small_table();
  undrift_drift* drift = NULL;
  REFUSED(undrift_table_set(table, UNDRIFT_X, NULL, 3), "values is a null pointer");
  REFUSED(undrift_table_set(table, UNDRIFT_X, three, -1), "is -1");
  REFUSED(undrift_table_set(table, UNDRIFT_X, three, LLONG_MAX), "from 0 to 2000000000");
  REFUSED(undrift_table_set(table, -1, three, 3), "column is -1");
  REFUSED(undrift_table_set(table, UNDRIFT_BLINK + 1, three, 3), "column is 10");
  REFUSED(undrift_table_view(table, UNDRIFT_X, NULL, UNDRIFT_DOUBLE, 3, 8), "null pointer");
  REFUSED(undrift_table_view(table, UNDRIFT_X, three, 10, 3, 8), "type is 10");
  REFUSED(undrift_table_view(table, UNDRIFT_X, three, UNDRIFT_DOUBLE, 3, 1), "stride is 1 ");
  REFUSED(undrift_table_view(table, UNDRIFT_X, three, UNDRIFT_DOUBLE, 3, LLONG_MAX), "stride");
  REFUSED(undrift_table_set_span(table, 2, 1), "smaller first");
  REFUSED(undrift_table_set_span(table, NAN, 1), "two numbers");
  SUCCEEDS(undrift_table_set(table, UNDRIFT_Y, three, 2));
  REFUSED(undrift_estimate(table, NULL, NULL, &drift), "y has 2 values, but frame has 3");
  SUCCEEDS(undrift_table_set(table, UNDRIFT_Y, NULL, 0));
  FAILS(undrift_estimate(table, NULL, NULL, &drift), UNDRIFT_BAD_INPUT, "y column");
  SUCCEEDS(undrift_table_set_span(table, 0, INFINITY));
  FAILS(undrift_estimate(table, NULL, NULL, &drift), UNDRIFT_BAD_INPUT, "whole numbers");
  undrift_table_free(table);
}

static void bad_uses_of_a_result(void) {
  undrift_table* table = small_table();
  undrift_drift* drift = small_drift(UNDRIFT_UNRELIABLE, UNDRIFT_MODEL_RIGID);
  const double far[] = {0, 1, 500}, unknown[] = {NAN, NAN, NAN, NAN, NAN};
  double x[3] = {7, 7, 7}, y[3], values[7];
  long long size = 7;
  REFUSED(undrift_drift_info(drift, NULL), "null pointer");
  REFUSED(undrift_drift_shape(drift, UNDRIFT_VALUES, NULL, &size), "rows is a null");
  REFUSED(undrift_drift_shape(drift, UNDRIFT_VALUES, &size, NULL), "columns is a null");
  REFUSED(undrift_drift_shape(drift, 12, &size, &size), "part is 12");
  REFUSED(undrift_drift_get(drift, -1, values, 6), "part is -1");
  REFUSED(undrift_drift_get(drift, UNDRIFT_VALUES, NULL, 6), "null pointer");
  REFUSED(undrift_drift_get(drift, UNDRIFT_VALUES, x, 3), "it must be 6");
  REFUSED(undrift_drift_get(drift, UNDRIFT_VALUES, values, 7), "it must be 6");
  REFUSED(undrift_drift_set(drift, UNDRIFT_VALUES, three, 3), "each row holds 2");
  REFUSED(undrift_drift_set(drift, UNDRIFT_MAP, NULL, 0), "it must be 6");
  FAILS(undrift_drift_set(drift, UNDRIFT_VALUES, unknown, 2), UNDRIFT_BAD_INPUT, "finite");
  FAILS(undrift_drift_set(drift, UNDRIFT_JUMPS, unknown, 5), UNDRIFT_BAD_INPUT, "whole");
  FAILS(undrift_drift_set(drift, UNDRIFT_DEFORMATION_BASIS, unknown, 4), UNDRIFT_BAD_INPUT, "grid");
  REFUSED(undrift_drift_apply(drift, NULL, 1, x, y, NULL, 3), "table is a null");
  REFUSED(undrift_drift_apply(drift, table, 1, x, NULL, NULL, 3), "y is a null");
  REFUSED(undrift_drift_apply(drift, table, 1, x, y, NULL, 2), "it must be 3");
  FAILS(undrift_drift_apply(drift, table, 0, x, y, NULL, 3), UNDRIFT_NOT_APPLIED, "unreliable");
  SUCCEEDS(undrift_table_set(table, UNDRIFT_FRAME, far, 3));
  FAILS(undrift_drift_apply(drift, table, 1, x, y, NULL, 3), UNDRIFT_BAD_INPUT, "frame 500");
  CHECK(x[0] == 7 && size == 7);

  SUCCEEDS(undrift_table_set(table, UNDRIFT_FRAME, three, 3));
  SUCCEEDS(undrift_table_view(table, UNDRIFT_X, x, UNDRIFT_DOUBLE, 3, sizeof *x));
  SUCCEEDS(undrift_drift_apply(drift, table, 1, x, y, NULL, 3));
  CHECK(x[0] == 6 && x[1] == 5 && x[2] == 4 && y[2] == 2);
  SUCCEEDS(undrift_table_set(table, UNDRIFT_Z, three, 3));
  REFUSED(undrift_drift_apply(drift, table, 1, x, y, NULL, 3), "z is a null");
  undrift_drift_free(drift);

  drift = small_drift(UNDRIFT_OK, UNDRIFT_MODEL_FIELD);
  FAILS(undrift_drift_apply(drift, table, 0, x, y, values, 3), UNDRIFT_BAD_INPUT, "deformation");
  undrift_info info = info_of(drift);
  undrift_drift_free(drift);
  info.model = UNDRIFT_MODEL_AUTO;
  REFUSED(undrift_drift_create(&info, &drift), "info.model");
  CHECK(drift == NULL);
  info.dims = 0;
  REFUSED(undrift_drift_create(&info, &drift), "info.dims is 0");
  undrift_table_free(table);
}

static void bad_experiments_and_trackers(void) {
  undrift_table* table = small_table();
  undrift_experiment* experiment = NULL;
  undrift_tracker* tracker = NULL;
  undrift_monitor* monitor = NULL;
  undrift_drift* drift = NULL;
  undrift_reading unsized = {0};
  const undrift_options basdi = {.size = sizeof basdi, .method = UNDRIFT_METHOD_BASDI};
  const undrift_options unknown = {.size = sizeof unknown, .tie = 5};
  double done = 0;
  SUCCEEDS(undrift_experiment_create(&experiment));
  REFUSED(undrift_experiment_add(experiment, NULL, NULL), "table is a null");
  SUCCEEDS(undrift_experiment_add(experiment, table, NULL));
  FAILS(undrift_align(experiment, NULL, NULL), UNDRIFT_BAD_INPUT, "two");
  REFUSED(undrift_align(experiment, &basdi, NULL), "options.method");
  REFUSED(undrift_align(experiment, &unknown, NULL), "options.tie is 5");
  REFUSED(undrift_experiment_drift(experiment, 0, &drift), "call undrift_align");
  REFUSED(undrift_experiment_use_map(experiment, 0, NULL, 0), "slide is a null");

  FAILS(undrift_tracker_create(4, &tracker), UNDRIFT_BAD_INPUT, "dims is 4");
  SUCCEEDS(undrift_tracker_create(2, &tracker));
  FAILS(undrift_tracker_trace(tracker, &drift), UNDRIFT_BAD_INPUT, "no frame");
  REFUSED(undrift_tracker_latest(tracker, NULL), "reading is a null");
  REFUSED(undrift_tracker_push(tracker, 5, NULL, NULL), "table is a null");
  REFUSED(undrift_tracker_push(tracker, 5, table, &unsized), "reading.size is 0");
  SUCCEEDS(undrift_tracker_push(tracker, 5, table, NULL));
  FAILS(undrift_tracker_push(tracker, LLONG_MIN, table, NULL), UNDRIFT_BAD_INPUT, "ascending");
  FAILS(undrift_tracker_move_stage(tracker, NAN, 0, 0), UNDRIFT_BAD_INPUT, "finite");

  SUCCEEDS(undrift_monitor_create(&monitor));
  REFUSED(undrift_monitor_read(monitor, NULL, 8, &done), "stage is a null");
  REFUSED(undrift_monitor_read(monitor, NULL, 0, NULL), "done is a null");
  undrift_monitor_free(monitor);
  undrift_tracker_free(tracker);
  undrift_experiment_free(experiment);
  undrift_table_free(table);
}

/* The address sanitizer sees any access beyond a struct's stated size. */
static void structs_of_other_versions(void) {
  typedef struct {
    long long size;
    int threads, zero;
  } OlderOptions;
  typedef struct {
    undrift_options known;
    double added;
  } NewerOptions;
  typedef struct {
    undrift_info known;
    double added;
  } NewerInfo;

  Movie* movie = record(1, 0, 0);
  undrift_table* table = table_of(movie, 2);
  undrift_drift* drift = NULL;
  const OlderOptions older = {sizeof older, 1, UNDRIFT_ZERO_LAST};
  SUCCEEDS(undrift_estimate(table, (const undrift_options*)&older, NULL, &drift));
  long long count = 0;
  double* values = part_of(drift, UNDRIFT_VALUES, &count);
  CHECK(values[0] < -90);

  long long older_info[2] = {sizeof older_info, -1};
  SUCCEEDS(undrift_drift_info(drift, (undrift_info*)older_info));
  CHECK(older_info[0] == sizeof older_info && older_info[1] == 1);
  NewerInfo info = {{.size = sizeof info}, 7};
  SUCCEEDS(undrift_drift_info(drift, &info.known));
  CHECK(info.known.dims == 2 && info.added == 0);
  undrift_drift_free(drift);

  NewerOptions newer = {{.size = sizeof newer}, 0};
  SUCCEEDS(undrift_estimate(table, &newer.known, NULL, &drift));
  undrift_drift_free(drift);
  newer.added = 1;
  REFUSED(undrift_estimate(table, &newer.known, NULL, &drift), "newer library");

  const long long sizes[] = {0, -8, 7, 12, 1 << 20};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; ++i) {
    const undrift_options options = {.size = sizes[i]};
    REFUSED(undrift_estimate(table, &options, NULL, &drift), "options.size");
  }
  undrift_options options = {.size = sizeof options, .model = 5};
  REFUSED(undrift_estimate(table, &options, NULL, &drift), "options.model is 5");
  options = (undrift_options){.size = sizeof options, .threads = -1};
  FAILS(undrift_estimate(table, &options, NULL, &drift), UNDRIFT_BAD_INPUT, "threads is -1");
  free(values);
  undrift_table_free(table);
  free(movie);
}

void test_refusals(void) {
  /* The sizes that a LabVIEW cluster or a Java structure is built to. */
  CHECK(sizeof(undrift_options) == 40 && sizeof(undrift_info) == 40);
  CHECK(sizeof(undrift_reading) == 72);
  null_handles();
  bad_tables();
  bad_uses_of_a_result();
  bad_experiments_and_trackers();
  structs_of_other_versions();
}
