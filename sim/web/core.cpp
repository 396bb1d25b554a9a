// The command table as a WebAssembly module. It sees no files but those that a call brings.
#include <emscripten/bind.h>

#include "sim/api/job_flags.hpp"
#include "sim/cli/embedded_call.hpp"
#include "sim/report/html/page_assets.hpp"

namespace clustersim {
namespace {

using emscripten::val;

Outcome decoded_file(const Arguments& given) { return {{given.context.files.read(given.operand())}}; }

Outcome file_with_flags(const Arguments& given) {
  return {{api::merged_scenario(given.operand(), job_of(given), given.context.files)}};
}

/// Recording a step's timeline and a run's history takes twice as long as the rest of the report.
Outcome run_unrecorded(const Arguments& given) {
  return shown(api::run({.path = given.operand()}, given.context), given.style);
}

/// The page's own commands take the flags of `run`.
Command page_command(const std::string& name) {
  const std::map<std::string, Outcome (*)(const Arguments&)> own{
      {"read", decoded_file}, {"merge", file_with_flags}, {"run-unrecorded", run_unrecorded}};
  if (!own.contains(name)) return command_named(name);
  Command command = command_named("run");
  command.run = own.at(name);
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
