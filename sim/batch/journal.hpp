#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sim/study/runner/tasks.hpp"

namespace clustersim {

/// Every `count`th task, starting with task `index`.
struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;

  [[nodiscard]] bool owns(std::size_t task) const { return task % count == index; }
};

/// A study's finished tasks on disk: one append-only file a shard, named by the study's fingerprint, so that
/// no study reads another's. A line cut short by a kill fails its checksum, and its task is done again.
class Journal {
 public:
  Journal(std::filesystem::path folder, const std::string& identity);

  struct Contents {
    std::vector<std::optional<std::string>> lines;  // By task.
    std::size_t shards = 0;                         // Of the newest split into shards; 0 without one.
  };
  /// For released programs, in sim/compat: what all the study's shards have finished.
  [[nodiscard]] Contents read(std::size_t tasks) const;
  /// The finished tasks of `shard`, a line at a time and oldest first. Returns `Contents::shards`.
  std::size_t each_line(std::size_t tasks, Shard shard,
                        const std::function<void(std::size_t task, std::string line)>& visit) const;

  /// Creates the folder and the shard's file. Throws InputError.
  void open(Shard shard);
  /// Many threads may call it. Throws InputError.
  void append(std::size_t task, const std::string& line);
  /// Deletes the study's files.
  void discard();

  [[nodiscard]] const std::string& fingerprint() const { return fingerprint_; }

 private:
  /// Those that may hold a task of `shard`, oldest first.
  [[nodiscard]] std::vector<std::filesystem::path> files(Shard shard = {}) const;
  void write(const std::string& text);

  std::filesystem::path folder_;
  std::string fingerprint_;
  std::filesystem::path path_;
  std::ofstream file_;
  std::mutex mutex_;
};

}  // namespace clustersim
