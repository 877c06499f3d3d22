/* The C interface, as a C99 program sees it. The argument names the group of tests. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static int checks = 0;
static int failures = 0;

void check(int holds, const char* what, const char* file, int line) {
  ++checks;
  if (holds) return;
  ++failures;
  printf("FAILED %s:%d: %s\n  last message: %s\n", file, line, what, undrift_message());
}

int message_has(const char* words) { return strstr(undrift_message(), words) != NULL; }

const double speed[3] = {0.1, -0.05, 0.08};

/* The same on every system, unlike rand(). */
static double uniform(unsigned long long* state) {
  *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (double)(*state >> 11) / 9007199254740992.0;
}

static double normal(unsigned long long* state) {
  const double radius = sqrt(-2 * log(1 - uniform(state)));
  return radius * cos(6.283185307179586 * uniform(state));
}

Movie* record(unsigned seed, double offset, double turn) {
  enum { SITES = 300 };
  static const double width[3] = {10000, 10000, 400};
  double sites[SITES][3];
  unsigned long long state = 1;
  for (int i = 0; i < 3 * SITES; ++i) sites[i / 3][i % 3] = width[i % 3] * (uniform(&state) - 0.5);

  Movie* movie = malloc(sizeof *movie);
  if (movie == NULL) abort();
  state += seed;
  for (int row = 0; row < ROWS; ++row) {
    const int frame = row / PER_FRAME;
    const double* site = sites[(int)(SITES * uniform(&state))];
    const double angle = turn * frame / FRAMES;
    const double moved[3] = {offset - angle * site[1], angle * site[0], 0};
    movie->frame[row] = 1 + frame;
    for (int axis = 0; axis < 3; ++axis) {
      const double noise = (axis == 2 ? 10 : 5) * normal(&state);
      movie->site[axis][row] = site[axis];
      movie->position[axis][row] = site[axis] + moved[axis] + speed[axis] * frame + noise;
    }
  }
  return movie;
}

undrift_table* table_of(const Movie* movie, int dims) {
  undrift_table* table = NULL;
  SUCCEEDS(undrift_table_create(&table));
  SUCCEEDS(undrift_table_set(table, UNDRIFT_FRAME, movie->frame, ROWS));
  for (int axis = 0; axis < dims; ++axis) {
    SUCCEEDS(undrift_table_set(table, UNDRIFT_X + axis, movie->position[axis], ROWS));
  }
  return table;
}

undrift_info info_of(const undrift_drift* drift) {
  undrift_info info = {.size = sizeof info};
  SUCCEEDS(undrift_drift_info(drift, &info));
  return info;
}

double* part_of(const undrift_drift* drift, int part, long long* count) {
  long long rows = 0, columns = 0;
  SUCCEEDS(undrift_drift_shape(drift, part, &rows, &columns));
  *count = rows * columns;
  double* values = calloc((size_t)*count + 1, sizeof *values);
  if (values == NULL) abort();
  SUCCEEDS(undrift_drift_get(drift, part, values, *count));
  return values;
}

int main(int argc, char** argv) {
  if (argc < 2 || strcmp(argv[1], "results") == 0) test_results();
  if (argc < 2 || strcmp(argv[1], "refusals") == 0) test_refusals();
  printf("%d checks, %d failed\n", checks, failures);
  return failures > 0 || checks == 0;
}
