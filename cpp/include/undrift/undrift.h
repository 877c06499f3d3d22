/* undrift for C99, and for whatever can call it: LabVIEW, MATLAB's loadlibrary, Java.
 *
 * Lengths are nm, times are seconds, and corrected = raw - drift.
 *
 * A function that returns int returns an undrift_status. After a failure, undrift_message() names
 * the cause, a handle that was to be made is null, and nothing else has been written. No function
 * throws, prints or exits. Each handle has a function that frees it, and that also takes null.
 *
 * Arrays are the caller's, and come with their number of values. Any thread may use any handle,
 * and several may use one at once where it is const, or where its comment says so.
 *
 * A struct starts with its size in bytes, which the caller sets. Later versions only add members
 * at the end, so a program keeps working with a newer library.
 *
 * Simple parsers must be able to read this file. So it includes nothing; it has no callbacks,
 * unions or macros with arguments; and no struct has a pointer, an array or padding.
 */
#ifndef UNDRIFT_UNDRIFT_H
#define UNDRIFT_UNDRIFT_H

#ifdef UNDRIFT_C_EXPORTS
#include "undrift/export.hpp"
#define UNDRIFT_C UNDRIFT_API
#else
#define UNDRIFT_C
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using) */

typedef enum {
  UNDRIFT_SUCCESS = 0,
  UNDRIFT_BAD_ARGUMENT = 1, /* a null pointer, a wrong size or an unknown constant */
  UNDRIFT_BAD_INPUT = 2,    /* the data were refused */
  UNDRIFT_NOT_APPLIED = 3,  /* the trace is unreliable, and was not forced */
  UNDRIFT_CANCELLED = 4,
  UNDRIFT_OUT_OF_MEMORY = 5,
  UNDRIFT_INTERNAL_ERROR = 6
} undrift_status;

/* Such as "1.2.3". */
UNDRIFT_C const char* undrift_version(void);

/* The cause of this thread's last failure, in UTF-8. It lasts until the thread's next one. */
UNDRIFT_C const char* undrift_message(void);

/* ---- Tables: columns of localizations, of equal length and in any order ---- */

typedef struct undrift_table undrift_table;

/* x, y, and frame or time are needed. */
typedef enum {
  UNDRIFT_FRAME = 0, /* whole numbers, from any start */
  UNDRIFT_X = 1,
  UNDRIFT_Y = 2,
  UNDRIFT_Z = 3,
  UNDRIFT_PRECISION_X = 4, /* one standard deviation; without that of y, it stands for both */
  UNDRIFT_PRECISION_Y = 5,
  UNDRIFT_PRECISION_Z = 6,
  UNDRIFT_CHANNEL = 7, /* labels; channels share the drift but not the image */
  UNDRIFT_TIME = 8,
  UNDRIFT_BLINK = 9 /* labels of the rows that are one visit of one molecule */
} undrift_column;

typedef enum {
  UNDRIFT_DOUBLE = 0,
  UNDRIFT_FLOAT = 1,
  UNDRIFT_INT8 = 2,
  UNDRIFT_UINT8 = 3,
  UNDRIFT_INT16 = 4,
  UNDRIFT_UINT16 = 5,
  UNDRIFT_INT32 = 6,
  UNDRIFT_UINT32 = 7,
  UNDRIFT_INT64 = 8,
  UNDRIFT_UINT64 = 9
} undrift_type;

UNDRIFT_C int undrift_table_create(undrift_table** table);
UNDRIFT_C void undrift_table_free(undrift_table* table);

/* Sets a column to a copy of the values. A count of 0 removes it. */
UNDRIFT_C int undrift_table_set(undrift_table* table, int column, const double* values,
                                long long count);

/* The same without a copy: values of an undrift_type, `stride` bytes apart. They must stay where
 * and as they are for as long as the table is used, which LabVIEW and Java do not promise. */
UNDRIFT_C int undrift_table_view(undrift_table* table, int column, const void* values, int type,
                                 long long count, long long stride);

/* Where the movie runs beyond its localizations, makes the trace cover these frames too. For a
 * table without frames, they are seconds. */
UNDRIFT_C int undrift_table_set_span(undrift_table* table, double first, double last);

/* ---- Results ---- */

typedef struct undrift_drift undrift_drift;

typedef enum {
  UNDRIFT_UNRELIABLE = 0, /* the best trace that was found, but do not apply it unseen */
  UNDRIFT_OK = 1,         /* the trace is supported by the data, within its standard error */
  UNDRIFT_NO_DRIFT = 2    /* the trace is zero; its error bounds what could have been missed */
} undrift_verdict;

typedef enum {
  UNDRIFT_MODEL_AUTO = 0, /* the simplest that the data allow */
  UNDRIFT_MODEL_RIGID = 1,
  UNDRIFT_MODEL_SIMILARITY = 2, /* also a rotation and a change of scale */
  UNDRIFT_MODEL_AFFINE = 3,     /* also stretch, shear and tilt */
  UNDRIFT_MODEL_FIELD = 4       /* also smooth bending */
} undrift_model;

typedef struct {
  long long size;
  long long first_frame; /* of the first row of UNDRIFT_VALUES */
  int dims;              /* 2 or 3 */
  int verdict;           /* an undrift_verdict */
  int model;             /* an undrift_model; unless it is rigid, there is a deformation */
  int has_frames;        /* 0 if the table had only times; a frame is then the index of a row */
  int blind_z;           /* 1 if the data cannot show drift in z, which is then left as it is */
  int reserved;
} undrift_info;

/* The matrices of a result. drift.hpp and deformation.hpp define their terms. */
typedef enum {
  UNDRIFT_VALUES = 0, /* the translation: a row for every frame, a column for every axis */
  UNDRIFT_STDERR = 1, /* its standard error, in the same shape */
  UNDRIFT_TIMES = 2,  /* the time of each row, or no rows if the table had no times */
  UNDRIFT_JUMPS = 3,  /* rows of: the first frame after it, its time or NaN, its x, y and z */
  UNDRIFT_MAP = 4,    /* one row: the linear map's matrix, row by row, and its centre */
  UNDRIFT_DEFORMATION_BASIS = 5,        /* one row: the centre's x and y, scale, grid */
  UNDRIFT_DEFORMATION_FRAMES = 6,       /* one column */
  UNDRIFT_DEFORMATION_COEFFICIENTS = 7, /* x, y and z; for each of those frames, a row per shape */
  UNDRIFT_ROTATION = 8,                 /* for each of those frames: radians, standard error */
  UNDRIFT_EXPANSION = 9,                /* likewise, the relative change of length */
  UNDRIFT_RMS_STDERR = 10,              /* x, y and z: the error that the verdict quotes */
  UNDRIFT_PRECISION = 11                /* x, y and z: the typical localization precision */
} undrift_part;

UNDRIFT_C void undrift_drift_free(undrift_drift* drift);
UNDRIFT_C int undrift_drift_info(const undrift_drift* drift, undrift_info* info);

/* The sentences behind the verdict, one to a line. They last as long as the handle. */
UNDRIFT_C const char* undrift_drift_reasons(const undrift_drift* drift);

UNDRIFT_C int undrift_drift_shape(const undrift_drift* drift, int part, long long* rows,
                                  long long* columns);

/* Copies a part, row by row. `count` must be its rows times its columns. */
UNDRIFT_C int undrift_drift_get(const undrift_drift* drift, int part, double* values,
                                long long count);

/* Writes the corrected positions: the whole correction, with any deformation and map. `count` must
 * be the table's length, and `z` is not used if the table has none. The arrays may be those that
 * the table views. An unreliable trace is applied only if `force` is not 0. */
UNDRIFT_C int undrift_drift_apply(const undrift_drift* drift, const undrift_table* table, int force,
                                  double* x, double* y, double* z, long long count);

/* These two restore a result that was stored: from its info, and then each of its parts. */
UNDRIFT_C int undrift_drift_create(const undrift_info* info, undrift_drift** drift);
UNDRIFT_C int undrift_drift_set(undrift_drift* drift, int part, const double* values,
                                long long count);

/* ---- Progress: one thread watches or cancels the estimate that another runs ---- */

typedef struct undrift_monitor undrift_monitor;

UNDRIFT_C int undrift_monitor_create(undrift_monitor** monitor);
UNDRIFT_C void undrift_monitor_free(undrift_monitor* monitor);

/* The current stage, cut to `size` bytes with its final zero, and the share of it that is done. */
UNDRIFT_C int undrift_monitor_read(const undrift_monitor* monitor, char* stage, long long size,
                                   double* done);

/* Makes the estimate that has this monitor, and any later one, return UNDRIFT_CANCELLED. */
UNDRIFT_C int undrift_monitor_cancel(undrift_monitor* monitor);

/* ---- Estimating ---- */

typedef enum {
  UNDRIFT_METHOD_AUTO = 0,
  UNDRIFT_METHOD_BASDI = 1,
  UNDRIFT_METHOD_CORRELATION = 2,
  UNDRIFT_METHOD_FIDUCIALS = 3
} undrift_method;

/* Where the trace is zero. */
typedef enum { UNDRIFT_ZERO_FIRST = 0, UNDRIFT_ZERO_MEAN = 1, UNDRIFT_ZERO_LAST = 2 } undrift_zero;

/* What may tie one file to another. */
typedef enum {
  UNDRIFT_TIE_AUTO = 0,
  UNDRIFT_TIE_SITES = 1,
  UNDRIFT_TIE_BEADS = 2,
  UNDRIFT_TIE_STRUCTURE = 3,
  UNDRIFT_TIE_TOGETHER = 4 /* the files were imaged together, frame for frame */
} undrift_tie;

/* How far a file may be reshaped to fit the first. */
typedef enum {
  UNDRIFT_MAP_AUTO = 0,
  UNDRIFT_MAP_SHIFT = 1,
  UNDRIFT_MAP_SIMILARITY = 2,
  UNDRIFT_MAP_AFFINE = 3
} undrift_map_kind;

/* 0 is the default of every member but `size`. A null pointer stands for all defaults. */
typedef struct {
  long long size;
  int threads;       /* all cores by default; the result is the same for any number */
  int zero;          /* an undrift_zero */
  int model;         /* an undrift_model */
  int method;        /* an undrift_method, with its default settings; not for undrift_align */
  int exclude_beads; /* not 0: a trace from the molecules alone */
  int tie;           /* an undrift_tie, for undrift_align */
  int map;           /* an undrift_map_kind, for undrift_align */
  int reserved;
} undrift_options;

/* Data that cannot tell are no failure: their verdict is UNDRIFT_UNRELIABLE. `monitor` may be
 * null. */
UNDRIFT_C int undrift_estimate(const undrift_table* table, const undrift_options* options,
                               undrift_monitor* monitor, undrift_drift** drift);

/* ---- Several files in one set of coordinates ---- */

typedef struct undrift_experiment undrift_experiment;

UNDRIFT_C int undrift_experiment_create(undrift_experiment** experiment);
UNDRIFT_C void undrift_experiment_free(undrift_experiment* experiment);

/* Adds the next file, in the order of acquisition. The table may then be changed or freed, but not
 * the arrays that it views. `name` is for messages, and may be null. */
UNDRIFT_C int undrift_experiment_add(undrift_experiment* experiment, const undrift_table* table,
                                     const char* name);

/* Gives a file the colour map that was measured for a file of an aligned bead slide. Files are
 * counted from 0. */
UNDRIFT_C int undrift_experiment_use_map(undrift_experiment* experiment, int file,
                                         const undrift_experiment* slide, int slide_file);

/* Estimates the drift of each file, and ties the files to each other. */
UNDRIFT_C int undrift_align(undrift_experiment* experiment, const undrift_options* options,
                            undrift_monitor* monitor);

/* A copy of one file's result. Applying it puts that file in the coordinates of the first. */
UNDRIFT_C int undrift_experiment_drift(const undrift_experiment* experiment, int file,
                                       undrift_drift** drift);

/* ---- The drift while the camera runs. Several threads may use one tracker at once ---- */

typedef struct undrift_tracker undrift_tracker;

/* The drift at one frame, from the frames so far. */
typedef struct {
  long long size;
  long long frame;
  double x; /* from the sample's place in the first frames, commanded moves included */
  double y;
  double z;
  double stderr_x;
  double stderr_y;
  double stderr_z;
  int verdict; /* steer a stage only while it is UNDRIFT_OK */
  int reserved;
} undrift_reading;

/* `dims` is 2 or 3. */
UNDRIFT_C int undrift_tracker_create(int dims, undrift_tracker** tracker);
UNDRIFT_C void undrift_tracker_free(undrift_tracker* tracker);

/* Takes the positions and precisions of one frame, of which there may be none. Frames ascend, and
 * may skip numbers. `reading` may be null. */
UNDRIFT_C int undrift_tracker_push(undrift_tracker* tracker, long long frame,
                                   const undrift_table* table, undrift_reading* reading);

/* Tells of a commanded move that shifts the localizations by this much, from the next frame on. */
UNDRIFT_C int undrift_tracker_move_stage(undrift_tracker* tracker, double x, double y, double z);

/* What the last push gave. It never waits for a push that is under way. */
UNDRIFT_C int undrift_tracker_latest(const undrift_tracker* tracker, undrift_reading* reading);

/* Why the latest reading is unreliable, or "". The text lasts as long as the program. */
UNDRIFT_C const char* undrift_tracker_reason(const undrift_tracker* tracker);

/* Every frame so far, smoothed with hindsight. It corrects the raw localizations. */
UNDRIFT_C int undrift_tracker_trace(const undrift_tracker* tracker, undrift_drift** drift);

/* NOLINTEND(modernize-use-using) */

#ifdef __cplusplus
}
#endif

#endif
