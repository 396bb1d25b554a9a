#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace clustersim {

struct ReadFile {
  std::string path;                 // "-" for stdin.
  std::optional<std::string> json;  // The content of a JSON file. Traces and logs are too large to keep.
};

/// The one source of a command's files: the disk, or texts in memory. It remembers every input, so that no
/// output replaces one. Copies share that memory, and many threads may read.
class InputFiles {
 public:
  enum class Disk { visible, hidden };

  InputFiles() : InputFiles({}, Disk::visible) {}
  /// `contents` are bytes by path, with "-" for stdin. They lie over the disk's files.
  InputFiles(const std::map<std::string, std::string>& contents, Disk disk);

  /// As read_text_file() does. Throws InputError.
  [[nodiscard]] std::string read(const std::string& path) const;
  /// The same for every spelling of a file's path; none if it is not there.
  [[nodiscard]] std::optional<std::string> find(const std::string& path) const;

  /// Before any reading, so that a clash is refused before the work.
  void reserve_output(const std::string& path) const;
  /// Counts a file among the inputs even if it is never read. Throws InputError if it is an output.
  void add_input(const std::string& path) const;
  /// Throws the same again, for a command that went on past bad input.
  void check_outputs() const;

  /// The same files, with a new log of what is read through the result and its copies.
  [[nodiscard]] InputFiles with_log() const;
  /// Each file once, in the order of their paths. Empty without a log.
  [[nodiscard]] std::vector<ReadFile> logged() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
  std::shared_ptr<std::map<std::string, ReadFile>> log_;
};

}  // namespace clustersim
