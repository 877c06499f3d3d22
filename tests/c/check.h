/* Checks that count their failures, and a simulated movie. */
#ifndef UNDRIFT_TESTS_CHECK_H
#define UNDRIFT_TESTS_CHECK_H

#include <undrift/undrift.h>

#define CHECK(condition) check((condition) != 0, #condition, __FILE__, __LINE__)
#define SUCCEEDS(call) CHECK((call) == UNDRIFT_SUCCESS)
#define FAILS(call, status, words) CHECK((call) == (status) && message_has(words))
#define REFUSED(call, words) FAILS(call, UNDRIFT_BAD_ARGUMENT, words)

void check(int holds, const char* what, const char* file, int line);
int message_has(const char* words);

enum { FRAMES = 1000, PER_FRAME = 20, ROWS = FRAMES * PER_FRAME };

/* The same 300 sites in every movie, seen with a precision of 5 nm, or 10 nm in z. */
typedef struct {
  double frame[ROWS];
  double position[3][ROWS];
  double site[3][ROWS];
} Movie;

/* In nm a frame. */
extern const double speed[3];

/* The sample starts `offset` nm along x, and has turned by `turn` radians at the end. */
Movie* record(unsigned seed, double offset, double turn);
undrift_table* table_of(const Movie* movie, int dims);
undrift_info info_of(const undrift_drift* drift);

/* The caller frees it. */
double* part_of(const undrift_drift* drift, int part, long long* count);

void test_results(void);
void test_refusals(void);

#endif
