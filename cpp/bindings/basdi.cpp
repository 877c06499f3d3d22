#include "undrift/basdi.hpp"

#include <pybind11/native_enum.h>

#include <algorithm>
#include <numeric>

#include "basdi/em.hpp"
#include "bindings.hpp"

namespace undrift::bindings {
namespace {

using Released = py::call_guard<py::gil_scoped_release>;

void bind_basdi_settings(py::module_& module) {
  py::class_<Round>(module, "Round")
      .def(py::init())
      .def_readwrite("smoothing", &Round::smoothing)
      .def_readwrite("iterations", &Round::iterations)
      .def_readwrite("tolerance", &Round::tolerance);
  py::class_<Basdi>(module, "Settings")
      .def(py::init())
      .def_readwrite("pixel_size", &Basdi::pixel_size)
      .def_readwrite("step_size", &Basdi::step_size)
      .def_readwrite("creep", &Basdi::creep)
      .def_readwrite("binning", &Basdi::binning)
      .def_readwrite("range", &Basdi::range)
      .def_readwrite("schedule", &Basdi::schedule)
      .def_readwrite("leave_out", &Basdi::leave_out)
      .def_readwrite("flatten", &Basdi::flatten)
      .def_readwrite("keep_image", &Basdi::keep_image);
}

void bind_run(py::module_& module) {
  py::native_enum<RoundResult::Stop>(module, "Stop", "enum.Enum")
      .value("converged", RoundResult::Stop::converged)
      .value("iteration_limit", RoundResult::Stop::iteration_limit)
      .finalize();
  py::class_<RoundResult>(module, "RoundResult")
      .def_readonly("round", &RoundResult::round)
      .def_readonly("stop", &RoundResult::stop)
      .def_readonly("log_likelihood", &RoundResult::log_likelihood);
  py::class_<BasdiDrift, Drift>(module, "Result")
      .def_readonly("settings", &BasdiDrift::settings)
      .def_property_readonly("corner", [](const BasdiDrift& r) { return r.theta.corner; })
      .def_property_readonly("theta", [](const py::object& self) {
        const Theta& theta = self.cast<const BasdiDrift&>().theta;
        return py::array_t<float>(theta.shape, theta.values.data(), self);
      });
  py::class_<BasdiRun>(module, "Run")
      .def(py::init([](const Table& table, const Basdi& method, const Options& options) {
        const py::gil_scoped_release released;
        return BasdiRun(table.view, method, options);
      }))
      .def("schedule", &BasdiRun::schedule)
      .def("run", &BasdiRun::run, Released())
      .def("result", &BasdiRun::result, Released());
}

// The bare iteration, in pixels and from zero shifts, for the tests and the benchmarks.
struct Iteration {
  Iteration(const std::vector<Pixel>& pixels, std::vector<Row> bin_start, int threads)
      : job(threads), image(job.threads()) {
    if (bin_start.size() < 2 || !std::ranges::is_sorted(bin_start) ||
        bin_start.back() != pixels.size()) {
      throw Error("the bins' starts must ascend to the number of points");
    }
    for (const Pixel pixel : pixels) em.grid.points.push_back({pixel, 0, true});
    em.grid.bin_start = std::move(bin_start);
    em.shifts.resize(em.grid.bins());
    em.chain.times.resize(em.grid.bins());
    std::iota(em.chain.times.begin(), em.chain.times.end(), 0);
    em.start();
  }

  Job job;
  Image image;
  Em em;
};

py::array_t<float> to_array(const Patch& patch) {
  const Box& box = patch.box;
  return py::array_t<float>({box.height, box.width}, {box.stride() * sizeof(float), sizeof(float)},
                            patch.values.data());
}

void bind_iteration(py::module_& module) {
  py::class_<Iteration>(module, "Iteration")
      .def(py::init([](const std::vector<Pixel>& pixels, std::vector<Row> bin_start, int radius,
                       double step_variance, double creep, float background, bool leave_out,
                       bool flatten, std::size_t memory, int threads) {
             Iteration made(pixels, std::move(bin_start), threads);
             made.em.radius = std::clamp(radius, 1, limits::range_pixels);
             made.em.chain.step_variance = step_variance;
             made.em.chain.creep = creep;
             made.em.chain.memory = memory;
             made.em.scoring = {{background}, flatten, leave_out};
             return made;
           }),
           py::arg("pixels"), py::arg("bin_start"), py::kw_only(), py::arg("radius"),
           py::arg("step_variance"), py::arg("creep"), py::arg("background"),
           py::arg("leave_out") = false, py::arg("flatten") = false,
           py::arg("memory") = Chain().memory, py::arg("threads") = 0)
      .def(
          "step",
          [](Iteration& self, double smoothing) {
            return self.em.iterate(smoothing, self.image, self.job).evidence;
          },
          Released())
      .def("windows",
           [](const Iteration& self) {
             std::vector<Pixel> corners(self.em.chain.windows.size());
             std::ranges::transform(self.em.chain.windows, corners.begin(), &Box::corner);
             return corners;
           })
      .def("posterior",
           [](const Iteration& self, std::size_t bin, Pixel centre, int radius) {
             const Box box = Box::around(centre, {radius, radius});
             return to_array(reframe(self.em.posteriors.at(bin), box));
           })
      .def("image", [](const Iteration& self, Pixel corner, int side) {
        Patch dense({corner, side, side});
        for (int y = 0; y < side; ++y) {
          for (int x = 0; x < side; ++x) {
            dense.row(y)[x] = self.image.at(0, {corner[0] + x, corner[1] + y});
          }
        }
        return to_array(dense);
      });
}

}  // namespace

void bind_basdi(py::module_& module) {
  bind_basdi_settings(module);
  bind_run(module);
  bind_iteration(module);
}

}  // namespace undrift::bindings
