// NumPy arrays as the core's views.
#include <cstdint>
#include <string>

#include "bindings.hpp"
#include "undrift/drift.hpp"
#include "undrift/error.hpp"

namespace undrift::bindings {
namespace {

template <class T, class... Others>
Column column_of(const py::array& array, py::ssize_t index) {
  if (array.dtype().equal(py::dtype::of<T>())) {
    const char* first = static_cast<const char*>(array.data());
    if (index > 0) first += index * array.strides(1);
    return {reinterpret_cast<const T*>(first), array.strides(0)};
  }
  if constexpr (sizeof...(Others) > 0) {
    return column_of<Others...>(array, index);
  } else {
    throw Error("cannot read an array of type " + std::string(py::str(array.dtype())));
  }
}

template <std::size_t most>
std::array<Column, most> columns(const py::array& array, py::ssize_t rows, const char* name) {
  const py::ssize_t count = array.ndim() == 2 ? array.shape(1) : 1;
  if (array.ndim() < 1 || array.ndim() > 2 || array.shape(0) != rows ||
      count > static_cast<py::ssize_t>(most)) {
    throw Error(std::string(name) + " has shape " + std::string(py::str(array.attr("shape"))) +
                ", which does not fit " + std::to_string(rows) + " localizations");
  }
  std::array<Column, most> result;
  for (py::ssize_t i = 0; i < count; ++i) {
    result[i] = column_of<double, float, std::int64_t, std::uint32_t, std::int32_t, std::uint64_t,
                          std::int16_t, std::uint16_t, std::int8_t, std::uint8_t>(array, i);
  }
  return result;
}

}  // namespace

Table::Table(const Optional& frame, const py::array& position, const Optional& precision,
             const Optional& channel, const Optional& time, const Optional& blink)
    : owners{position} {
  const auto rows = static_cast<py::ssize_t>(py::len(position));
  const auto column = [&](const Optional& array, const char* name) {
    return array ? columns<1>(owners.emplace_back(*array), rows, name)[0] : Column();
  };
  view.count = rows;
  view.frame = column(frame, "frame");
  view.position = columns<3>(position, rows, "position");
  if (precision) view.precision = columns<3>(owners.emplace_back(*precision), rows, "precision");
  view.channel = column(channel, "channel");
  view.time = column(time, "time");
  view.blink = column(blink, "blink");
}

void bind_table(py::module_& module) {
  using Optional = const Table::Optional&;
  py::class_<Table>(module, "Table")
      .def(py::init<Optional, const py::array&, Optional, Optional, Optional, Optional>());
  py::class_<LinearMap>(module, "LinearMap")
      .def(py::init<decltype(LinearMap::matrix), decltype(LinearMap::centre)>())
      .def_readonly("matrix", &LinearMap::matrix)
      .def_readonly("centre", &LinearMap::centre);
  module.attr("MARGIN_FRAMES") = Drift::margin_frames;
  module.attr("MAX_ROWS") = limits::rows;
  module.attr("MAX_FRAMES") = limits::frames;
}

}  // namespace undrift::bindings
