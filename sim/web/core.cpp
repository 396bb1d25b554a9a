// The command table as a WebAssembly module. It sees no files but those that a call brings.
#include <emscripten/bind.h>

#include "sim/api/job_flags.hpp"
#include "sim/cli/embedded_call.hpp"
#include "sim/report/html/page_assets.hpp"

namespace clustersim {
namespace {

using emscripten::val;

/// The page's own commands take the flags of `run`. `read` decodes a file, and `merge` sets the flags over
/// one.
Command page_command(const std::string& name) {
  if (name != "read" && name != "merge") return command_named(name);
  Command command = command_named("run");
  if (name == "read") {
    command.run = [](const Arguments& given) { return Outcome{{given.context.files.read(given.operand())}}; };
  } else {
    command.run = [](const Arguments& given) {
      return Outcome{{api::merged_scenario(given.operand(), job_of(given), given.context.files)}};
    };
  }
  return command;
}

/// `files` is an array of [path, text or bytes].
api::Output run_call(EmbeddedCall& call, const std::string& name, const val& words, const val& files,
                     const val& progress) {
  std::map<std::string, std::string> contents;
  for (const val& file : files) contents[file[0].as<std::string>()] = file[1].as<std::string>();
  return call.run(page_command(name), emscripten::vecFromJSArray<std::string>(words),
                  {.files = InputFiles(contents, InputFiles::Disk::hidden),
                   .progress = [&](const std::string& things, std::size_t done, std::size_t all) {
                     progress(things, done, all);
                   }});
}

int exit_code_of(const api::Output& output) { return static_cast<int>(output.exit_code); }
void set_exit_code(api::Output& output, int code) { output.exit_code = static_cast<api::ExitCode>(code); }

/// The page draws with the reports' own scripts, and so carries ECharts only once.
std::string chart_scripts() {
  const PageAssets assets = page_assets();
  return std::string(assets.chart_library) + ";\n" + std::string(assets.script);
}

std::string chart_licence() { return std::string(page_assets().chart_licence); }

}  // namespace

EMSCRIPTEN_BINDINGS(clustersim) {
  emscripten::value_object<api::Output>("Output")
      .field("text", &api::Output::text)
      .field("message", &api::Output::message)
      .field("exitCode", exit_code_of, set_exit_code);
  emscripten::class_<EmbeddedCall>("Call")
      .constructor()
      .function("run", run_call)
      .function("render", &EmbeddedCall::render);
  emscripten::function("chartScripts", chart_scripts);
  emscripten::function("chartLicence", chart_licence);
}

}  // namespace clustersim
