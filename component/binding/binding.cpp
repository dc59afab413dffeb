// tpctrack.lib.binding, which python/tpctrack/tracker.py wraps. Arrays come by the buffer protocol, so one build works
// with every release of NumPy.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <map>
#include <utility>

#include "component/binding/local_tracker.hpp"

namespace tpctrack {
namespace {

namespace py = pybind11;
using namespace py::literals;

/// A message may quote a file, or its name, in any encoding.
py::str toText(std::string_view bytes) { return py::bytes(bytes).attr("decode")("utf-8", "replace"); }

void translateError(std::exception_ptr error) {  // NOLINT(performance-unnecessary-value-param): pybind11's signature
  try {
    std::rethrow_exception(error);
  } catch (const std::invalid_argument& fault) {
    PyErr_SetObject(PyExc_ValueError, toText(fault.what()).ptr());
  }
}

v1::Envelope parseEnvelope(const std::string& bytes) {
  v1::Envelope envelope;
  if (!envelope.ParseFromString(bytes)) throw std::invalid_argument("the envelope is not a tpctrack.v1.Envelope");
  return envelope;
}

/// Keeps the arrays' memory in place while it lives, and must end with the GIL held.
class HeldColumns {
 public:
  explicit HeldColumns(const std::map<std::string, py::buffer>& columns) {
    clusters_.count = py::len(columns.at("slice"));
    clusters_.slice = hold(columns.at("slice"), sizeof(std::uint32_t));
    for (std::size_t i = 0; const char* name : StridedClusters::kWordColumns) {
      clusters_.words.at(i++) = hold(columns.at(name), sizeof(std::uint32_t));
    }
    if (columns.contains("readout_flags")) clusters_.readoutFlags = hold(columns.at("readout_flags"), 1);
  }

  [[nodiscard]] const StridedClusters& clusters() const { return clusters_; }

 private:
  StridedColumn hold(const py::buffer& array, py::ssize_t valueBytes) {
    const py::buffer_info& column = held_.emplace_back(array.request());
    if (column.ndim != 1 || column.itemsize != valueBytes || std::cmp_not_equal(column.size, clusters_.count)) {
      throw std::invalid_argument("the columns are not as typed_columns() gives them");
    }
    return {static_cast<const char*>(column.ptr), column.strides[0]};
  }

  std::vector<py::buffer_info> held_;
  StridedClusters clusters_;
};

/// Calls `track` without the GIL. Gives the result's envelope, its bodies, and its flags in words.
template <class Track>
py::tuple trackReleased(Track track) {
  const LocalResult result = [&] {
    const py::gil_scoped_release release;
    return track();
  }();
  py::list bodies;
  for (std::size_t i = 0; i < result.message.bodyCount(); ++i) {
    bodies.append(py::memoryview(py::cast(Bytes(result.message.bodyAt(i)))));
  }
  return py::make_tuple(py::bytes(result.message.envelope.SerializeAsString()), bodies, toText(result.flags));
}

py::tuple trackColumns(LocalTracker& tracker, const std::string& envelope,
                       const std::map<std::string, py::buffer>& columns, float bz) {
  const HeldColumns held(columns);
  return trackReleased([&] { return tracker.track(parseEnvelope(envelope), held.clusters(), bz); });
}

py::tuple trackBodies(LocalTracker& tracker, const std::string& envelope, const std::vector<py::bytes>& bodies) {
  const auto borrow = [](const py::bytes& body) { return Bytes(nullptr, std::string_view(body)); };
  Message message{parseEnvelope(envelope), borrow(bodies.at(0))};
  for (std::size_t i = 1; i < bodies.size(); ++i) message.moreBodies.push_back(borrow(bodies[i]));
  return trackReleased([&] { return tracker.track(std::move(message)); });
}

void changeDistortions(LocalTracker& tracker, std::uint64_t hash, const std::string& body) {
  tracker.changeDistortions(hash, Bytes::make(body.size(), [&](char* to) { body.copy(to, body.size()); }));
}

using Name = std::optional<std::string>;

std::unique_ptr<LocalTracker> makeTracker(const Name& config, const Name& detector, const Name& fieldMap,
                                          const Name& distortions, const Name& backend, std::optional<int> threads,
                                          std::optional<int> device, bool residuals) {
  const py::gil_scoped_release release;
  return std::make_unique<LocalTracker>(
      LocalOptions{config, {detector, fieldMap, distortions}, backend, threads, device, residuals});
}

py::list warningsOf(const LocalTracker& tracker) {
  py::list warnings;
  for (const std::string& warning : tracker.config().warnings) warnings.append(toText(warning));
  return warnings;
}

void define(py::module_& module) {
  py::register_local_exception_translator(translateError);
  py::class_<Bytes>(module, "Body", py::buffer_protocol()).def_buffer([](const Bytes& body) {
    return py::buffer_info(reinterpret_cast<const std::uint8_t*>(body.data()), static_cast<py::ssize_t>(body.size()));
  });
  py::class_<LocalTracker>(module, "LocalTracker")
      .def(py::init(&makeTracker), "config"_a, "detector"_a, "field_map"_a, "distortions"_a, "backend"_a, "threads"_a,
           "device"_a, "residuals"_a)
      .def("track_columns", trackColumns)
      .def("track_bodies", trackBodies)
      .def("change_distortions", changeDistortions, py::call_guard<py::gil_scoped_release>())
      .def_property_readonly("backend", &LocalTracker::backend)
      .def_property_readonly("slices", [](const LocalTracker& self) { return self.config().detector.sliceCount(); })
      .def_property_readonly("warnings", warningsOf);
}

}  // namespace
}  // namespace tpctrack

PYBIND11_MODULE(binding, module) { tpctrack::define(module); }
