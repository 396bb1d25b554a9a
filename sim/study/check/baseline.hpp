#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/study/runner/study_runner.hpp"

namespace clustersim {

/// One scenario as it was accepted. The documents are JSON.
struct BaselineEntry {
  std::string name;
  std::string file;  // Relative to the baseline's folder.
  std::string tool_version;
  std::uint64_t seed = 1;
  int replicas = 1;
  std::string resolved;
  /// With its presets still named, so that a later release can tell its own changes to them from the user's.
  /// None where it names other files, which may have changed since.
  std::optional<std::string> written;
  std::string result;
};

/// A file of accepted results. Every release reads every earlier format, and ignores keys that it does not
/// know.
class Baseline {
 public:
  static constexpr int format_version = 1;

  /// A file that is not there gives an empty baseline. Throws InputError for one that is no baseline.
  explicit Baseline(std::string path, const InputFiles& files = {});

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool exists() const { return exists_; }
  /// By file, or else by a name that one entry alone has. Null if there is none.
  [[nodiscard]] const BaselineEntry* find(const ScenarioSource& source, const std::string& name) const;
  /// Adds or replaces the entry of a trial that works.
  void store(const ScenarioSource& source, const Trial& trial, const Options& options);
  [[nodiscard]] std::string text() const;

 private:
  [[nodiscard]] std::string file_of(const ScenarioSource& source) const;

  std::string path_;
  bool exists_ = false;
  std::vector<BaselineEntry> entries_;
};

}  // namespace clustersim
