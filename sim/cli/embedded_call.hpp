#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "sim/cli/command.hpp"

namespace clustersim {

/// Journals and shards belong to the program, whose bytes are part of a study's identity.
const std::vector<Command>& commands_without_batches();
const Command& command_named(const std::string& name);

/// One use of a command from Python or the web page. It keeps the typed result, for the formats that are
/// asked for later. Errors come back as an exit code and a message.
class EmbeddedCall {
 public:
  /// `words` are those that follow the command's name. An installation's files lie around `program`.
  api::Output run(const Command& command, const std::vector<std::string>& words, api::Context context,
                  const std::filesystem::path& program = {});
  /// Only after a run that gave a result.
  [[nodiscard]] api::Output render(const std::string& format) const;

 private:
  api::Style style_;
  std::function<api::Output(const api::Style&)> render_;
};

}  // namespace clustersim
