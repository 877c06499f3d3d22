#include <array>
#include <tuple>
#include <utility>

#include "bindings.hpp"
#include "rows.hpp"
#include "splice.hpp"

namespace undrift::bindings {
namespace {

using Flags = py::array_t<bool, py::array::c_style | py::array::forcecast>;

std::span<const bool> view(const std::optional<Flags>& flags) {
  return flags ? std::span<const bool>(flags->data(), flags->size()) : std::span<const bool>();
}

py::tuple splice(std::string_view data, std::string_view outline, std::array<char, 3> marks,
                 const std::vector<std::tuple<std::size_t, std::size_t, Doubles, int>>& columns,
                 const std::optional<Flags>& is_row, const std::optional<Flags>& keep) {
  std::vector<text::Move> moves;
  moves.reserve(columns.size());
  for (const auto& [source, target, shifts, digits] : columns) {
    moves.push_back(
        {source, target, std::span<const double>(shifts.data(), shifts.size()), digits});
  }
  const std::span<const bool> rows = view(is_row);
  const std::span<const bool> kept = view(keep);
  text::Spliced spliced;
  {
    const py::gil_scoped_release released;
    spliced =
        text::splice(data, outline, {marks[0], marks[1], marks[2]}, std::move(moves), rows, kept);
  }
  return py::make_tuple(py::bytes(spliced.text), spliced.replaced);
}

std::string print_rows(const Doubles& rows, std::size_t whole) {
  const auto columns = static_cast<std::size_t>(rows.shape(1));
  return text::print_rows(std::span<const double>(rows.data(), rows.size()), columns, whole);
}

}  // namespace

void bind_text(py::module_& module) {
  module.def("splice", &splice);
  module.def("print_rows", &print_rows);
}

}  // namespace undrift::bindings
