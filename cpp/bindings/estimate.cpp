// Options in, Drift out, and the default estimator.
#include "undrift/estimate.hpp"

#include <pybind11/native_enum.h>

#include <memory>

#include "bindings.hpp"

namespace undrift::bindings {
namespace {

// Also lets Ctrl-C through. The callable is shared so that copies of the options need no GIL.
Progress to_progress(const py::object& callable) {
  const std::shared_ptr<py::object> shared(new py::object(callable), [](py::object* object) {
    const py::gil_scoped_acquire held;
    delete object;
  });
  return [shared](std::string_view stage, double done) {
    const py::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!shared->is_none()) (*shared)(stage, done);
    return true;
  };
}

Options make_options(int threads, Zero zero, std::optional<std::int64_t> first_frame,
                     std::optional<std::int64_t> last_frame,
                     const std::vector<std::array<double, 4>>& exclude, bool exclude_beads,
                     const py::object& progress) {
  Options options{threads, zero, first_frame, last_frame, {}, exclude_beads, to_progress(progress)};
  for (const auto& [left, top, right, bottom] : exclude) {
    options.exclude.push_back({{left, top}, {right, bottom}});
  }
  return options;
}

// As much of a trace as it takes to apply it. A trace in seconds alone has no first frame.
Drift make_drift(std::optional<std::int64_t> first_frame, const Doubles& values,
                 const std::optional<Doubles>& times, const std::vector<std::int64_t>& jumps,
                 const std::optional<LinearMap>& map,
                 const std::optional<Deformation>& deformation) {
  Drift drift;
  drift.has_frames = first_frame.has_value();
  drift.first_frame = first_frame.value_or(0);
  drift.dims = static_cast<int>(values.shape(1));
  drift.values.assign(values.data(), values.data() + values.size());
  if (times) drift.times.assign(times->data(), times->data() + times->size());
  for (const std::int64_t frame : jumps) drift.jumps.push_back({frame});
  drift.map = map.value_or(LinearMap());
  drift.deformation = deformation.value_or(Deformation());
  return drift;
}

py::array_t<double> apply_drift(const Drift& drift, const Table& table) {
  const py::ssize_t width = table.view.position[2].present() ? 3 : 2;
  py::array_t<double> corrected({static_cast<py::ssize_t>(table.view.count), width});
  const std::span<double> out(corrected.mutable_data(), corrected.size());
  {
    const py::gil_scoped_release released;
    drift.apply(table.view, out);
  }
  return corrected;
}

void bind_drift(py::module_& module) {
  py::native_enum<Spot::Kind>(module, "SpotKind", "enum.Enum")
      .value("bead", Spot::Kind::bead)
      .value("loose_bead", Spot::Kind::loose_bead)
      .value("hot_pixel", Spot::Kind::hot_pixel)
      .finalize();
  py::class_<Spot>(module, "Spot")
      .def_readonly("kind", &Spot::kind)
      .def_readonly("position", &Spot::position)
      .def_readonly("count", &Spot::count)
      .def_readonly("used", &Spot::used);
  py::native_enum<CameraMark::Kind>(module, "CameraMarkKind", "enum.Enum")
      .value("noisy_pixels", CameraMark::Kind::noisy_pixels)
      .value("false_fits", CameraMark::Kind::false_fits)
      .value("pixel_locking", CameraMark::Kind::pixel_locking)
      .value("rim", CameraMark::Kind::rim)
      .finalize();
  py::class_<CameraMark>(module, "CameraMark")
      .def_readonly("kind", &CameraMark::kind)
      .def_readonly("share", &CameraMark::share)
      .def_readonly("pitch", &CameraMark::pitch)
      .def_readonly("places", &CameraMark::places);
  py::class_<Jump>(module, "Jump")
      .def_readonly("frame", &Jump::frame)
      .def_readonly("size", &Jump::size)
      .def_readonly("time", &Jump::time);
  py::class_<LeftOut>(module, "LeftOut")
      .def_readonly("bad_position", &LeftOut::bad_position)
      .def_readonly("bad_precision", &LeftOut::bad_precision)
      .def_readonly("excluded", &LeftOut::excluded)
      .def_readonly("spots", &LeftOut::spots)
      .def_readonly("edge", &LeftOut::edge)
      .def_readonly("travelling", &LeftOut::travelling);
  py::native_enum<Tie::Kind>(module, "TieKind", "enum.Enum")
      .value("sites", Tie::Kind::sites)
      .value("beads", Tie::Kind::beads)
      .value("structure", Tie::Kind::structure)
      .value("together", Tie::Kind::together)
      .finalize();
  py::class_<Tie>(module, "Tie")
      .def_readonly("kind", &Tie::kind)
      .def_readonly("between", &Tie::between)
      .def_readonly("shift", &Tie::shift)
      .def_readonly("stderr", &Tie::standard_error)
      .def_readonly("residual", &Tie::residual)
      .def_readonly("evidence", &Tie::evidence)
      .def_readonly("count", &Tie::count)
      .def_readonly("ties_z", &Tie::ties_z)
      .def_readonly("used", &Tie::used);
  py::class_<Drift>(module, "Drift")
      .def(py::init(&make_drift))
      .def("apply", &apply_drift)
      .def("frame_at", py::vectorize(&Drift::frame_at))
      .def_readonly("dims", &Drift::dims)
      .def_readonly("has_frames", &Drift::has_frames)
      .def_property_readonly("times", [](const Drift& d) { return to_matrix(d.times, 1); })
      .def_readonly("first_frame", &Drift::first_frame)
      .def_property_readonly("values", [](const Drift& d) { return to_matrix(d.values, d.dims); })
      .def_property_readonly("stderr",
                             [](const Drift& d) { return to_matrix(d.standard_error, d.dims); })
      .def_property_readonly("verdict", [](const Drift& d) { return to_string(d.verdict); })
      .def_readonly("reasons", &Drift::reasons)
      .def_readonly("jumps", &Drift::jumps)
      .def_readonly("spots", &Drift::spots)
      .def_readonly("left_out", &Drift::left_out)
      .def_readonly("precision", &Drift::precision)
      .def_readonly("rms_stderr", &Drift::rms_standard_error)
      .def_readonly("blind_z", &Drift::blind_z)
      .def_readonly("camera_marks", &Drift::camera_marks)
      .def_readonly("channel_ties", &Drift::channel_ties)
      .def_readonly("deformation", &Drift::deformation)
      .def_readonly("unremoved_motion", &Drift::unremoved_motion)
      .def_readonly("loose_regions", &Drift::loose_regions)
      .def_readonly("map", &Drift::map);
}

}  // namespace

void bind_estimate(py::module_& module) {
  bind_drift(module);
  py::native_enum<Zero>(module, "Zero", "enum.Enum")
      .value("first", Zero::first)
      .value("mean", Zero::mean)
      .value("last", Zero::last)
      .finalize();
  py::class_<Options>(module, "Options")
      .def(py::init(&make_options))
      .def_readwrite("model", &Options::model)
      .def_readwrite("first_time", &Options::first_time)
      .def_readwrite("last_time", &Options::last_time);
  module.def(
      "estimate",
      [](const Table& table, const Options& options) { return estimate(table.view, options); },
      py::call_guard<py::gil_scoped_release>());
}

}  // namespace undrift::bindings
