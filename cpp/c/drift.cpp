#include <cmath>
#include <limits>
#include <utility>

#include "boundary.hpp"
#include "data/survey.hpp"
#include "handles.hpp"

using namespace undrift;
using namespace undrift::c;

namespace {

using Values = std::vector<double>;
using Summaries = std::vector<Deformation::Summary>;

struct Shape {
  std::size_t columns;
  bool one_row = false;
};

Shape shape_of(const Drift& drift, int part) {
  const auto dims = static_cast<std::size_t>(drift.dims);
  // In the order of undrift_part.
  const std::array<Shape, UNDRIFT_PRECISION + 1> shapes{
      {{dims}, {dims}, {1}, {5}, {6, true}, {4, true}, {1}, {3}, {2}, {2}, {3, true}, {3, true}}};
  return shapes[one_of(part, UNDRIFT_PRECISION, "part")];
}

Values flattened(const Summaries& summaries) {
  Values values;
  for (const auto& [value, error] : summaries) values.insert(values.end(), {value, error});
  return values;
}

Values flattened(const std::vector<Jump>& jumps) {
  Values values;
  for (const Jump& jump : jumps) {
    const double time = jump.time.value_or(std::numeric_limits<double>::quiet_NaN());
    const auto& [x, y, z] = jump.size;
    values.insert(values.end(), {static_cast<double>(jump.frame), time, x, y, z});
  }
  return values;
}

Summaries summaries_from(const Values& values) {
  Summaries summaries;
  for (std::size_t i = 0; i < values.size(); i += 2)
    summaries.push_back({values[i], values[i + 1]});
  return summaries;
}

std::vector<Jump> jumps_from(const Values& values) {
  std::vector<Jump> jumps;
  for (std::size_t i = 0; i < values.size(); i += 5) {
    jumps.push_back({to_frame(values[i]), {values[i + 2], values[i + 3], values[i + 4]}});
    if (!std::isnan(values[i + 1])) jumps.back().time = values[i + 1];
  }
  return jumps;
}

Values get(const Drift& drift, int part) {
  const Deformation& deformation = drift.deformation;
  const auto& [matrix, centre] = drift.map;
  switch (part) {
    case UNDRIFT_VALUES:
      return drift.values;
    case UNDRIFT_STDERR:
      return drift.standard_error;
    case UNDRIFT_TIMES:
      return drift.times;
    case UNDRIFT_JUMPS:
      return flattened(drift.jumps);
    case UNDRIFT_MAP:
      return {matrix[0][0], matrix[0][1], matrix[1][0], matrix[1][1], centre[0], centre[1]};
    case UNDRIFT_DEFORMATION_BASIS:
      return {deformation.centre[0], deformation.centre[1], deformation.scale,
              static_cast<double>(deformation.grid)};
    case UNDRIFT_DEFORMATION_FRAMES:
      return deformation.frames;
    case UNDRIFT_DEFORMATION_COEFFICIENTS:
      return deformation.coefficients;
    case UNDRIFT_ROTATION:
      return flattened(deformation.rotation);
    case UNDRIFT_EXPANSION:
      return flattened(deformation.expansion);
    case UNDRIFT_RMS_STDERR:
      return {drift.rms_standard_error.begin(), drift.rms_standard_error.end()};
    default:
      return {drift.precision.begin(), drift.precision.end()};
  }
}

void set(Drift& drift, int part, Values values) {
  Deformation& deformation = drift.deformation;
  const bool moves_rows = part == UNDRIFT_VALUES || part == UNDRIFT_MAP;
  if (moves_rows && !std::ranges::all_of(values, [](double one) { return std::isfinite(one); })) {
    throw Refusal("the values and the map of a drift must be finite", UNDRIFT_BAD_INPUT);
  }
  switch (part) {
    case UNDRIFT_VALUES:
      drift.values = std::move(values);
      break;
    case UNDRIFT_STDERR:
      drift.standard_error = std::move(values);
      break;
    case UNDRIFT_TIMES:
      drift.times = std::move(values);
      break;
    case UNDRIFT_JUMPS:
      drift.jumps = jumps_from(values);
      break;
    case UNDRIFT_MAP:
      drift.map = {{{{values[0], values[1]}, {values[2], values[3]}}}, {values[4], values[5]}};
      break;
    case UNDRIFT_DEFORMATION_BASIS:
      if (!(std::abs(values[3]) < 1e9) || values[3] != std::round(values[3])) {
        throw Refusal("a deformation's grid must be a whole number", UNDRIFT_BAD_INPUT);
      }
      deformation.centre = {values[0], values[1]};
      deformation.scale = values[2];
      deformation.grid = static_cast<int>(values[3]);
      break;
    case UNDRIFT_DEFORMATION_FRAMES:
      deformation.frames = std::move(values);
      break;
    case UNDRIFT_DEFORMATION_COEFFICIENTS:
      deformation.coefficients = std::move(values);
      break;
    case UNDRIFT_ROTATION:
      deformation.rotation = summaries_from(values);
      break;
    case UNDRIFT_EXPANSION:
      deformation.expansion = summaries_from(values);
      break;
    case UNDRIFT_RMS_STDERR:
      std::ranges::copy(values, drift.rms_standard_error.begin());
      break;
    default:
      std::ranges::copy(values, drift.precision.begin());
  }
}

}  // namespace

undrift_drift::undrift_drift(Drift result) : drift(std::move(result)) {
  for (const std::string& reason : drift.reasons) {
    if (!reasons.empty()) reasons += '\n';
    reasons += reason;
  }
}

void undrift_drift_free(undrift_drift* drift) { delete drift; }

int undrift_drift_info(const undrift_drift* drift, undrift_info* info) {
  return guarded([&] {
    const Drift& result = given(drift, "drift").drift;
    undrift_info ours{};
    ours.first_frame = result.first_frame;
    ours.dims = result.dims;
    ours.verdict = index_in(verdicts, result.verdict);
    ours.model = UNDRIFT_MODEL_RIGID + index_in(models, result.deformation.model);
    ours.has_frames = result.has_frames;
    ours.blind_z = result.blind_z;
    write(ours, info, "info");
  });
}

const char* undrift_drift_reasons(const undrift_drift* drift) {
  return drift == nullptr ? "" : drift->reasons.c_str();
}

int undrift_drift_shape(const undrift_drift* drift, int part, long long* rows, long long* columns) {
  return guarded([&] {
    const Drift& result = given(drift, "drift").drift;
    const std::size_t width = shape_of(result, part).columns;
    given(columns, "columns");
    given(rows, "rows") = static_cast<long long>(get(result, part).size() / width);
    *columns = static_cast<long long>(width);
  });
}

int undrift_drift_get(const undrift_drift* drift, int part, double* values, long long count) {
  return guarded([&] {
    const Values all = get(given(drift, "drift").drift, one_of(part, UNDRIFT_PRECISION, "part"));
    require_length(values, count, all.size(), "values");
    std::ranges::copy(all, values);
  });
}

int undrift_drift_apply(const undrift_drift* drift, const undrift_table* table, int force,
                        double* x, double* y, double* z, long long count) {
  return guarded([&] {
    const Drift& result = given(drift, "drift").drift;
    const Localizations locs = given(table, "table").view();
    const std::size_t axes = locs.position[2].present() ? 3 : 2;
    const std::array out{x, y, z};
    constexpr std::array names{"x", "y", "z"};
    for (std::size_t axis = 0; axis < axes; ++axis) {
      require_length(out[axis], count, locs.count, names[axis]);
    }
    if (result.verdict == Verdict::unreliable && force == 0) {
      const std::string why = result.reasons.empty() ? "" : " " + result.reasons.front();
      throw Refusal("the trace is unreliable; set force to apply it all the same." + why,
                    UNDRIFT_NOT_APPLIED);
    }
    Values corrected(locs.count * axes);
    result.apply(locs, corrected);
    for (std::size_t row = 0; row < locs.count; ++row) {
      for (std::size_t axis = 0; axis < axes; ++axis) out[axis][row] = corrected[row * axes + axis];
    }
  });
}

int undrift_drift_create(const undrift_info* info, undrift_drift** drift) {
  return created(drift, [&] {
    const undrift_info stated = read(info, "info");
    if (stated.dims != 2 && stated.dims != 3) {
      throw Refusal("info.dims is " + std::to_string(stated.dims) + "; it must be 2 or 3");
    }
    if (one_of(stated.model, UNDRIFT_MODEL_FIELD, "info.model") == UNDRIFT_MODEL_AUTO) {
      throw Refusal("info.model is UNDRIFT_MODEL_AUTO, but a result has a definite model");
    }
    Drift result;
    result.first_frame = to_frame(static_cast<double>(stated.first_frame));
    result.dims = stated.dims;
    result.verdict = verdicts[one_of(stated.verdict, UNDRIFT_NO_DRIFT, "info.verdict")];
    result.deformation.model = models[stated.model - UNDRIFT_MODEL_RIGID];
    result.has_frames = stated.has_frames != 0;
    result.blind_z = stated.blind_z != 0;
    return result;
  });
}

int undrift_drift_set(undrift_drift* drift, int part, const double* values, long long count) {
  return guarded([&] {
    Drift& result = given(drift, "drift").drift;
    const Shape shape = shape_of(result, part);
    const std::size_t length = length_of(values, count, "values");
    if (shape.one_row) require_length(values, count, shape.columns, "values");
    if (length % shape.columns != 0) {
      throw Refusal("the count of values is " + std::to_string(count) + ", but each row holds " +
                    std::to_string(shape.columns));
    }
    set(result, part, Values(values, values + length));
  });
}
