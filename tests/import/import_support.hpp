#pragma once

#include <string>
#include <vector>

#include <catch2/catch.hpp>

#include "sim/import/import.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/expect_error.hpp"

namespace clustersim::testing {

inline std::string sample(const std::string& name) { return project_file("tests/import/samples/" + name); }

inline Imported import_sample(const std::string& name, const ImportOptions& options = {}) {
  return import_files({{name, read_text_file(sample(name))}}, options);
}

inline nlohmann::json imported_json(const std::string& text, const ImportOptions& options = {}) {
  return nlohmann::json::parse(import_files({{"input", text}}, options).scenario);
}

struct Outcome {
  nlohmann::json scenario;
  std::string notes;
};

/// Of files given by their texts, on H100s unless the options say otherwise.
inline Outcome outcome_of(const std::vector<std::string>& texts,
                          const ImportOptions& options = {.sets = {"cluster.node.gpu=h100"}}) {
  std::vector<InputFile> files;
  files.reserve(texts.size());
  for (const std::string& text : texts) files.push_back({"input" + std::to_string(files.size()), text});
  const Imported imported = import_files(files, options);
  Outcome outcome{nlohmann::json::parse(imported.scenario), ""};
  for (const ImportNote& note : imported.notes) outcome.notes += note.text + '\n';
  return outcome;
}

inline std::string import_refusal(const std::string& text, const ImportOptions& options = {}) {
  return refusal_of([&] { import_files({{"input", text}}, options); });
}

/// `import` on a sample, through the command line. It must succeed.
inline Finished import_cli(const std::string& name, std::vector<std::string> more = {}) {
  more.insert(more.begin(), {"import", sample(name)});
  Finished finished = cli(more);
  INFO(finished.err);
  REQUIRE(finished.exit_code == 0);
  return finished;
}

/// Each value of `expected`, however deep, is in `found`, and where it has a null, nothing is.
inline void check_holds(const nlohmann::json& found, const std::string& expected) {
  const nlohmann::json all = found.flatten();
  const nlohmann::json wanted = nlohmann::json::parse(expected).flatten();
  for (const auto& item : wanted.items()) {
    INFO(item.key());
    CHECK(found.contains(nlohmann::json::json_pointer(item.key())) != item.value().is_null());
    CHECK(all.value(item.key(), nlohmann::json()).dump() == item.value().dump());
  }
}

}  // namespace clustersim::testing
