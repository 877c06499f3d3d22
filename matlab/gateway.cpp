// The MEX function: arrays to and from the C interface. The .m files check and name everything.
//
//   [info, parts, reasons] = undrift_mex(columns, options)
//   corrected = undrift_mex(columns, info, parts, force)
//
// A part is the transpose of the C interface's matrix, since MATLAB stores columns first.
#include <mex.h>
#include <undrift/undrift.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>

namespace {

using Table = std::unique_ptr<undrift_table, decltype(&undrift_table_free)>;
using Drift = std::unique_ptr<undrift_drift, decltype(&undrift_drift_free)>;

constexpr int part_count = UNDRIFT_PRECISION + 1;

struct Failure {
  int status;
};

void check(int status) {
  if (status != UNDRIFT_SUCCESS) throw Failure{status};
}

long long length(const mxArray* array) {
  return static_cast<long long>(mxGetNumberOfElements(array));
}

template <class T>
T* data(const mxArray* array) {
  return static_cast<T*>(mxGetData(array));
}

Table view(const mxArray* columns) {
  undrift_table* made = nullptr;
  check(undrift_table_create(&made));
  Table table(made, undrift_table_free);
  for (int column = 0; column < length(columns); ++column) {
    const mxArray* values = mxGetCell(columns, column);
    if (values == nullptr || mxIsEmpty(values)) continue;
    check(undrift_table_view(made, column, mxGetData(values),
                             mxIsSingle(values) ? UNDRIFT_FLOAT : UNDRIFT_DOUBLE, length(values),
                             static_cast<long long>(mxGetElementSize(values))));
  }
  return table;
}

void estimate(mxArray** out, const mxArray* columns, const std::int32_t* chosen) {
  undrift_options options{};
  options.size = sizeof options;
  options.threads = chosen[0];
  options.zero = chosen[1];
  options.model = chosen[2];
  options.method = chosen[3];
  options.exclude_beads = chosen[4];
  undrift_drift* made = nullptr;
  check(undrift_estimate(view(columns).get(), &options, nullptr, &made));
  const Drift drift(made, undrift_drift_free);

  undrift_info info{};
  info.size = sizeof info;
  check(undrift_drift_info(made, &info));
  const std::array<long long, 6> numbers{info.first_frame, info.dims,       info.verdict,
                                         info.model,       info.has_frames, info.blind_z};
  out[0] = mxCreateDoubleMatrix(1, numbers.size(), mxREAL);
  std::copy(numbers.begin(), numbers.end(), data<double>(out[0]));

  out[1] = mxCreateCellMatrix(1, part_count);
  for (int part = 0; part < part_count; ++part) {
    long long rows = 0, width = 0;
    check(undrift_drift_shape(made, part, &rows, &width));
    mxArray* values = mxCreateDoubleMatrix(width, rows, mxREAL);
    mxSetCell(out[1], part, values);
    check(undrift_drift_get(made, part, data<double>(values), rows * width));
  }

  const char* reasons = undrift_drift_reasons(made);
  out[2] = mxCreateNumericMatrix(1, std::strlen(reasons), mxUINT8_CLASS, mxREAL);
  std::copy_n(reasons, length(out[2]), data<char>(out[2]));
}

mxArray* apply(const mxArray* columns, const std::int64_t* stated, const mxArray* parts,
               bool force) {
  const auto small = [&](int index) { return static_cast<int>(stated[index]); };
  const undrift_info info{sizeof info, stated[0], small(1), small(2),
                          small(3),    small(4),  small(5), 0};
  undrift_drift* made = nullptr;
  check(undrift_drift_create(&info, &made));
  const Drift drift(made, undrift_drift_free);
  for (int part = 0; part < part_count; ++part) {
    const mxArray* values = mxGetCell(parts, part);
    check(undrift_drift_set(made, part, data<double>(values), length(values)));
  }

  const auto length_of = [&](int column) {
    const mxArray* values = mxGetCell(columns, column);
    return values == nullptr ? 0 : length(values);
  };
  const long long rows = length_of(UNDRIFT_X);
  mxArray* corrected = mxCreateDoubleMatrix(rows, length_of(UNDRIFT_Z) > 0 ? 3 : 2, mxREAL);
  double* x = data<double>(corrected);
  check(undrift_drift_apply(made, view(columns).get(), force, x, x + rows, x + 2 * rows, rows));
  return corrected;
}

}  // namespace

void mexFunction(int outputs, mxArray** out, int inputs, const mxArray** in) {
  // Unloading the library under OpenMP's waiting threads would crash the program.
  if (!mexIsLocked()) mexLock();
  int status = UNDRIFT_SUCCESS;
  try {
    if (inputs == 2 && outputs == 3) {
      estimate(out, in[0], data<std::int32_t>(in[1]));
    } else if (inputs == 4) {
      out[0] = apply(in[0], data<std::int64_t>(in[1]), in[2], mxIsLogicalScalarTrue(in[3]));
    }
  } catch (const Failure& failure) {
    status = failure.status;
  }
  // It does not return, so every handle must be freed by now.
  if (status != UNDRIFT_SUCCESS) {
    const char* id = status == UNDRIFT_NOT_APPLIED ? "undrift:unreliable" : "undrift:badInput";
    mexErrMsgIdAndTxt(status >= UNDRIFT_CANCELLED ? "undrift:failed" : id, "%s", undrift_message());
  }
}
