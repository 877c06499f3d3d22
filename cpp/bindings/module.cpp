#include "bindings.hpp"
#include "undrift/error.hpp"

namespace py = pybind11;
using namespace undrift::bindings;

PYBIND11_MODULE(_core, module) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const undrift::Error& error) {
      py::set_error(py::module_::import("undrift.errors").attr("InputError"), error.what());
    }
  });
  bind_deformation(module);
  bind_table(module);
  bind_text(module);
  bind_estimate(module);
  const auto add = [&](const char* name, void (*bind)(py::module_&)) {
    py::module_ submodule = module.def_submodule(name);
    bind(submodule);
  };
  add("align", bind_align);
  add("basdi", bind_basdi);
  add("correlation", bind_correlation);
  add("fiducials", bind_fiducials);
  add("tracker", bind_tracker);
}
