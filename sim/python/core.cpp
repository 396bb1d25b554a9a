// The command table as a Python module. Nothing here calls back into Python, so no thread needs the GIL.
#include <atomic>
#include <mutex>
#include <tuple>

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "models/units/lists.hpp"
#include "sim/cli/embedded_call.hpp"
#include "sim/engine/cancellation.hpp"

namespace clustersim {
namespace {

namespace py = pybind11;

/// What the thread that waits shares with those that work.
class Watch {
 public:
  using Progress = std::tuple<std::string, std::size_t, std::size_t>;

  void cancel() { cancelled_ = true; }
  [[nodiscard]] const std::atomic<bool>* cancelled() const { return &cancelled_; }

  void advance(const std::string& things, std::size_t done, std::size_t all) {
    const std::scoped_lock lock(mutex_);
    progress_ = {things, done, all};
  }
  Progress progress() {
    const std::scoped_lock lock(mutex_);
    return progress_;
  }

  void note(const std::string& text) {
    const std::scoped_lock lock(mutex_);
    notes_ += text + '\n';
  }
  py::bytes take_notes() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(notes_, {});
  }

 private:
  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;
  Progress progress_;
  std::string notes_;
};

api::Output run_call(EmbeddedCall& call, const std::string& name, const std::vector<std::string>& words,
                     const std::map<std::string, std::string>& texts, const std::string& program,
                     Watch& watch) {
  const CancellationScope scope(watch.cancelled());
  return call.run(command_named(name), words,
                  {.files = InputFiles(texts, InputFiles::Disk::visible),
                   .progress = std::bind_front(&Watch::advance, &watch),
                   .note = std::bind_front(&Watch::note, &watch)},
                  program);
}

api::Output render_call(const EmbeddedCall& call, const std::string& format, const Watch& watch) {
  const CancellationScope scope(watch.cancelled());
  return call.render(format);
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  module.attr("version") = CLUSTERSIM_VERSION;
  module.def("commands", [] { return mapped(commands_without_batches(), help_of); });
  py::class_<FlagHelp>(module, "Flag")
      .def_property_readonly("name", [](const FlagHelp& flag) { return flag.names.back(); })
      .def_readonly("value_name", &FlagHelp::value_name)
      .def_readonly("help", &FlagHelp::help)
      .def_readonly("repeats", &FlagHelp::repeats);
  py::class_<CommandHelp>(module, "Command")
      .def_readonly("name", &CommandHelp::name)
      .def_readonly("formats", &CommandHelp::formats)
      .def_readonly("flags", &CommandHelp::flags);
  // Texts go out as bytes, since a path in one need not be UTF-8.
  py::class_<api::Output>(module, "Output")
      .def_property_readonly("text", [](const api::Output& output) { return py::bytes(output.text); })
      .def_property_readonly("message", [](const api::Output& output) { return py::bytes(output.message); })
      .def_property_readonly("exit_code",
                             [](const api::Output& output) { return static_cast<int>(output.exit_code); });
  py::class_<Watch>(module, "Watch")
      .def(py::init())
      .def("cancel", &Watch::cancel)
      .def("progress", &Watch::progress)
      .def("take_notes", &Watch::take_notes);
  py::class_<EmbeddedCall>(module, "Call")
      .def(py::init())
      .def("run", run_call, py::call_guard<py::gil_scoped_release>())
      .def("render", render_call, py::call_guard<py::gil_scoped_release>());
}

}  // namespace clustersim
