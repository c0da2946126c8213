// The module, and its exceptions.
#include "tools/python/native/binding.h"

namespace weft::python {
namespace {

/// Errors whose translation is registered later take precedence.
template <typename E>
nb::handle define_error(nb::module_& module, const char* name, const char* doc,
                        const nb::tuple& bases) {
  PyObject* const type = PyErr_NewExceptionWithDoc(join_text("weft._native.", name).c_str(), doc,
                                                   bases.ptr(), nullptr);
  if (type == nullptr) throw nb::python_error();
  module.attr(name) = nb::handle(type);
  const auto translate = [](const std::exception_ptr& thrown, void* raised) {
    try {
      std::rethrow_exception(thrown);
    } catch (const E& error) {
      // It may quote a file that is not UTF-8, and it names a keyword as C++ would.
      const nb::object message =
          nb::bytes(error.what()).attr("decode")("utf-8", "replace").attr("replace")("`.", "`");
      PyErr_SetObject(static_cast<PyObject*>(raised), message.ptr());
    }
  };
  nb::register_exception_translator(translate, type);
  return type;
}

void bind_errors(nb::module_& module) {
  const auto of = [](std::convertible_to<nb::handle> auto... bases) {
    return nb::make_tuple(nb::handle(bases)...);
  };
  const nb::handle error = define_error<Error>(module, "Error", "The base of all that weft raises.",
                                               of(PyExc_Exception));
  const nb::handle invalid = define_error<InvalidArgument>(
      module, "InvalidArgument", "A shape, a setting, a name or a value that cannot be accepted.",
      of(error, PyExc_ValueError));
  define_error<OutOfRange>(module, "OutOfRange", "An index or a label outside its range.",
                           of(invalid, PyExc_IndexError));
  define_error<TooLong>(module, "TooLong", "A text has more tokens than the model takes.",
                        of(invalid));
  define_error<FormatError>(module, "FormatError", "A file is damaged or of another format.",
                            of(error, PyExc_ValueError));
  define_error<IoError>(module, "IoError", "A file cannot be opened, read or written.",
                        of(error, PyExc_OSError));
  define_error<Unsupported>(module, "Unsupported", "weft has no way to do that correctly.",
                            of(error, PyExc_NotImplementedError));
  define_error<NotFinite>(module, "NotFinite",
                          "A loss or a gradient was not finite, so the step has changed nothing.",
                          of(error, PyExc_ArithmeticError));
}

void bind_module(nb::module_& module) {
  // Default arguments and daemon threads hold objects until the process ends.
  nb::set_leak_warnings(false);
  module.attr("__version__") = WEFT_VERSION;
  module.def("num_threads", &num_threads, "The threads that models and trainers use by default.");
  module.def("set_num_threads", &set_num_threads, "count"_a,
             "Sets that number; 0 restores the default.");
  module.def("set_log_level", &set_log_level, "level"_a,
             "Sets the least level that is written to stderr.");
  bind_errors(module);
  bind_vertices(module);
  bind_graphs(module);
  bind_inference(module);
  bind_methods(module);
  bind_training(module);
  nb::module_ tasks_module = module.def_submodule("tasks", "What the weft command does.");
  bind_tasks(tasks_module);
  bind_text(module, tasks_module);
}

}  // namespace

}  // namespace weft::python

NB_MODULE(_native, module) { weft::python::bind_module(module); }  // NOLINT
