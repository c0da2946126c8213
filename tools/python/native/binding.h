// What all parts of the module share.
#pragma once

#include <chrono>
#include <variant>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "tools/c/exclusive.h"
#include "tools/python/native/arrays.h"
#include "tools/python/native/choices.h"
#include "tools/python/native/keywords.h"
#include "weft/weft.h"

namespace weft::python {

using namespace nb::literals;
using c::Exclusive;
using Path = std::filesystem::path;

template <typename... Arguments>
using Callback = std::optional<nb::typed<nb::callable, nb::object(Arguments...)>>;

/// By name, or the only one.
using Arrays = std::variant<NamedTensors, Tensor>;

inline NamedTensors named(const Arrays& arrays) {
  const Tensor* const only = std::get_if<Tensor>(&arrays);
  return only != nullptr ? NamedTensors{{"", *only}} : std::get<NamedTensors>(arrays);
}

/// Returns `work()`, which runs without the GIL. Python's signal handlers still run now and then,
/// and what they raise ends it. So `work` must read no object that another thread could change,
/// which is why graphs are taken by value.
template <typename Work>
auto released(const Work& work) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_look = Clock::now();
  const CancelScope scope([&last_look] {
    if (Clock::now() - last_look < std::chrono::milliseconds(50)) return false;
    const nb::gil_scoped_acquire gil;
    last_look = Clock::now();
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return false;
  });
  const nb::gil_scoped_release without_gil;
  return work();
}

/// Calls back from `released` work. False only if the function returns False.
template <typename... Arguments>
bool call_back(nb::handle function, const Arguments&... arguments) {
  const nb::gil_scoped_acquire gil;
  return !function(nb::cast(arguments, nb::rv_policy::copy)...).is(Py_False);
}

/// One that returns False cancels the training.
Listener listener_of(const Callback<StepReport>& on_step, const Callback<EpochReport>& on_epoch);

void bind_vertices(nb::module_& module);
void bind_graphs(nb::module_& module);
void bind_inference(nb::module_& module);
void bind_methods(nb::module_& module);
void bind_training(nb::module_& module);
void bind_tasks(nb::module_& module);
void bind_text(nb::module_& module, nb::module_& tasks_module);

}  // namespace weft::python
