// What the binding files share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <span>
#include <vector>

#include "undrift/localizations.hpp"

namespace undrift::bindings {

namespace py = pybind11;

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

/// A view of NumPy arrays that keeps them alive, so that it can be read without the GIL.
struct Table {
  using Optional = std::optional<py::array>;
  Table(const Optional& frame, const py::array& position, const Optional& precision,
        const Optional& channel, const Optional& time, const Optional& blink);

  Localizations view;
  std::vector<py::array> owners;
};

/// A copy of `values` with `columns` to a row.
inline py::array_t<double> to_matrix(std::span<const double> values, py::ssize_t columns) {
  const py::ssize_t rows = columns > 0 ? static_cast<py::ssize_t>(values.size()) / columns : 0;
  return py::array_t<double>({rows, columns}, values.data());
}

void bind_deformation(py::module_& module);
void bind_table(py::module_& module);
void bind_text(py::module_& module);
void bind_estimate(py::module_& module);
void bind_align(py::module_& module);
void bind_tracker(py::module_& module);
void bind_basdi(py::module_& module);
void bind_fiducials(py::module_& module);
void bind_correlation(py::module_& module);

}  // namespace undrift::bindings
