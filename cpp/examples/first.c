/* Estimates the drift of a simulated movie from C, and takes it out. */
#include <stdio.h>
#include <stdlib.h>
#include <undrift/undrift.h>

enum { SITES = 300, FRAMES = 2000, ROWS = 10 * FRAMES };

static double frame[ROWS], x[ROWS], y[ROWS], trace[FRAMES][2];

static double uniform(void) { return (double)rand() / RAND_MAX; }

static double noise(void) { return 20 * (uniform() + uniform() + uniform() - 1.5); }

/* In place of your own data: sites that drift by 0.05 nm a frame along x. */
static void record(void) {
  double sites[SITES][2];
  for (int i = 0; i < 2 * SITES; ++i) sites[i / 2][i % 2] = 10000 * uniform();
  for (int row = 0; row < ROWS; ++row) {
    const double* site = sites[(int)((SITES - 1) * uniform())];
    const int number = row / 10;
    frame[row] = number;
    x[row] = site[0] + 0.05 * number + noise();
    y[row] = site[1] + noise();
  }
}

static void check(int status) {
  if (status == UNDRIFT_SUCCESS) return;
  fprintf(stderr, "undrift: %s\n", undrift_message());
  exit(EXIT_FAILURE);
}

int main(void) {
  record();

  undrift_table* table = NULL;
  check(undrift_table_create(&table));
  check(undrift_table_set(table, UNDRIFT_FRAME, frame, ROWS));
  check(undrift_table_set(table, UNDRIFT_X, x, ROWS));
  check(undrift_table_set(table, UNDRIFT_Y, y, ROWS));

  undrift_drift* drift = NULL;
  check(undrift_estimate(table, NULL, NULL, &drift));
  check(undrift_drift_get(drift, UNDRIFT_VALUES, trace[0], 2 * FRAMES));
  printf("undrift %s: %.0f nm along x\n", undrift_version(), trace[FRAMES - 1][0]);

  /* This fails, with the reason, if the verdict is UNDRIFT_UNRELIABLE. */
  check(undrift_drift_apply(drift, table, 0, x, y, NULL, ROWS));

  undrift_drift_free(drift);
  undrift_table_free(table);
  return trace[FRAMES - 1][0] > 90 && trace[FRAMES - 1][0] < 110 ? EXIT_SUCCESS : EXIT_FAILURE;
}
