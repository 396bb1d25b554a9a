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

/// Each value of `expected`, however deep, is in `found`.
inline void check_holds(const nlohmann::json& found, const std::string& expected) {
  const nlohmann::json all = found.flatten();
  const nlohmann::json wanted = nlohmann::json::parse(expected).flatten();
  for (const auto& item : wanted.items()) {
    INFO(item.key());
    CHECK(all.value(item.key(), nlohmann::json()).dump() == item.value().dump());
  }
}

}  // namespace clustersim::testing
