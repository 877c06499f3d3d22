// The part of the motion that is not a translation.
#include "undrift/deformation.hpp"

#include <pybind11/native_enum.h>

#include <utility>

#include "bindings.hpp"
#include "undrift/options.hpp"

namespace undrift::bindings {

void bind_deformation(py::module_& module) {
  py::native_enum<Model>(module, "Model", "enum.Enum")
      .value("rigid", Model::rigid)
      .value("similarity", Model::similarity)
      .value("affine", Model::affine)
      .value("field", Model::field)
      .finalize();
  py::class_<Region>(module, "Region")
      .def_readonly("low", &Region::low)
      .def_readonly("high", &Region::high);
  py::class_<Deformation::Summary>(module, "Summary")
      .def_readonly("value", &Deformation::Summary::value)
      .def_readonly("stderr", &Deformation::Summary::standard_error);
  py::class_<Deformation>(module, "Deformation")
      .def(py::init([](Model model, std::array<double, 2> centre, double scale, int grid,
                       std::vector<double> frames, const Doubles& coefficients) {
        Deformation made{model,
                         centre,
                         scale,
                         grid,
                         std::move(frames),
                         {coefficients.data(), coefficients.data() + coefficients.size()},
                         {},
                         {}};
        made.validate();
        return made;
      }))
      .def_readonly("model", &Deformation::model)
      .def_readonly("centre", &Deformation::centre)
      .def_readonly("scale", &Deformation::scale)
      .def_readonly("grid", &Deformation::grid)
      .def_readonly("frames", &Deformation::frames)
      .def_property_readonly("coefficients",
                             [](const Deformation& own) { return to_matrix(own.coefficients, 3); })
      .def_readonly("rotation", &Deformation::rotation)
      .def_readonly("expansion", &Deformation::expansion);
}

}  // namespace undrift::bindings
