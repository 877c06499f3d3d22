#include "undrift/align.hpp"

#include <pybind11/native_enum.h>

#include <string>
#include <utility>

#include "bindings.hpp"

namespace undrift::bindings {

void bind_align(py::module_& module) {
  using Triple = std::array<double, 3>;
  using Frame = std::optional<std::int64_t>;
  py::class_<ColourMap>(module, "ColourMap")
      .def(py::init<LinearMap, Triple, Triple>())
      .def_readonly("linear", &ColourMap::linear)
      .def_readonly("shift", &ColourMap::shift)
      .def_readonly("stderr", &ColourMap::standard_error);
  py::class_<Acquisition>(module, "Acquisition")
      .def(py::init([](const Table& table, std::string name, Frame first, Frame last,
                       const std::optional<ColourMap>& map) {
             return Acquisition{table.view, std::move(name), first, last, map};
           }),
           py::keep_alive<1, 2>())
      .def_readwrite("first_time", &Acquisition::first_time)
      .def_readwrite("last_time", &Acquisition::last_time);
  py::native_enum<MapKind>(module, "MapKind", "enum.Enum")
      .value("shift", MapKind::shift)
      .value("similarity", MapKind::similarity)
      .value("affine", MapKind::affine)
      .finalize();
  py::class_<Aligned>(module, "Aligned")
      .def_readonly("drifts", &Aligned::drifts)
      .def_readonly("ties", &Aligned::ties)
      .def_readonly("maps", &Aligned::maps);
  module.def(
      "align",
      [](const std::vector<Acquisition>& files, std::optional<Tie::Kind> tie,
         std::optional<MapKind> map,
         const Options& options) { return align(files, {tie, map}, options); },
      py::call_guard<py::gil_scoped_release>());
}

}  // namespace undrift::bindings
