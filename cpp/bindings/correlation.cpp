#include "undrift/correlation.hpp"

#include <pybind11/native_enum.h>

#include <algorithm>
#include <cstdint>

#include "bindings.hpp"

namespace undrift::bindings {
namespace {

using Frames = py::array_t<std::int64_t, py::array::c_style | py::array::forcecast>;

template <class Array>
auto to_span(const Array& array) {
  return std::span(array.data(), static_cast<std::size_t>(array.size()));
}

std::vector<std::array<std::int64_t, 2>> to_pairs(const std::vector<FrameSpan>& spans) {
  std::vector<std::array<std::int64_t, 2>> pairs(spans.size());
  std::ranges::transform(spans, pairs.begin(),
                         [](FrameSpan s) { return std::array{s.first, s.last}; });
  return pairs;
}

void bind_settings(py::module_& module) {
  py::native_enum<Correlation::Estimator>(module, "Estimator", "enum.Enum")
      .value("model_free", Correlation::Estimator::model_free)
      .value("first", Correlation::Estimator::first)
      .value("pre", Correlation::Estimator::pre)
      .value("mixed", Correlation::Estimator::mixed)
      .finalize();
  py::native_enum<Correlation::Design>(module, "Design", "enum.Enum")
      .value("spline", Correlation::Design::spline)
      .value("polynomial", Correlation::Design::polynomial)
      .value("matrix", Correlation::Design::matrix)
      .finalize();
  py::class_<Correlation>(module, "Settings")
      .def(py::init())
      .def_readwrite("bin_size", &Correlation::bin_size)
      .def_readwrite("axial_bin_size", &Correlation::axial_bin_size)
      .def_readwrite("segment_frames", &Correlation::segment_frames)
      .def_readwrite("transform", &Correlation::transform)
      .def_readwrite("max_localizations", &Correlation::max_localizations)
      .def_readwrite("estimator", &Correlation::estimator)
      .def_readwrite("reference", &Correlation::reference)
      .def_readwrite("design", &Correlation::design)
      .def_readwrite("freedom", &Correlation::freedom)
      .def_readwrite("robust", &Correlation::robust)
      .def_readwrite("weighted", &Correlation::weighted)
      .def("use_matrix", [](Correlation& method, const Doubles& matrix) {
        method.design = Correlation::Design::matrix;
        method.design_columns = static_cast<int>(matrix.shape(1));
        method.design_matrix.assign(matrix.data(), matrix.data() + matrix.size());
      });
}

void bind_result(py::module_& module) {
  using Result = CorrelationDrift;
  const auto per_axis = [](std::vector<double> Result::* member) {
    return [member](const Result& r) { return to_matrix(r.*member, r.dims); };
  };
  py::class_<Result, Drift>(module, "Result")
      .def_property_readonly("segments", [](const Result& r) { return to_pairs(r.segments); })
      .def_property_readonly("near_jumps", [](const Result& r) { return to_pairs(r.near_jumps); })
      .def_property_readonly("segment_values", per_axis(&Result::segment_values))
      .def_property_readonly("shifts", per_axis(&Result::shifts))
      .def_property_readonly("residuals", per_axis(&Result::residuals))
      .def_property_readonly("standardized", per_axis(&Result::standardized))
      .def_readonly("outlier_share", &Result::outlier_share)
      .def_readonly("sigma", &Result::sigma)
      .def_readonly("tau", &Result::tau)
      .def_readonly("bin_size", &Result::bin_size)
      .def_readonly("axial_bin_size", &Result::axial_bin_size)
      .def_readonly("freedom", &Result::freedom);
}

}  // namespace

void bind_correlation(py::module_& module) {
  bind_settings(module);
  bind_result(module);
  module.def(
      "estimate",
      [](const Table& table, const Correlation& method, const Options& options) {
        return estimate(table.view, method, options);
      },
      py::call_guard<py::gil_scoped_release>());
  module.def("combine", [](const Doubles& values, const Frames& edges, const Doubles& weights,
                           const Correlation& method) {
    const Shifts shifts{static_cast<int>(values.shape(2)), to_span(edges), to_span(values),
                        to_span(weights)};
    const py::gil_scoped_release released;
    return combine_shifts(shifts, method);
  });
  module.def("correlogram",
             [](const Doubles& a, const Doubles& b, double bin_size, int reach, bool transform) {
               return to_matrix(correlogram(to_span(a), to_span(b), bin_size, reach, transform),
                                2 * reach + 1);
             });
  module.def("rise", &rise);
}

}  // namespace undrift::bindings
