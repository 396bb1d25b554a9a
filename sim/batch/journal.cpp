#include "sim/batch/journal.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "models/units/errors.hpp"

namespace clustersim {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t digest_size = 16;
constexpr std::string_view before_count = "-of-";

std::size_t leading_number(std::string_view text) {
  std::size_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// Of a journal's file, which is named FINGERPRINT.INDEX-of-COUNT.journal.
Shard shard_in(std::string_view name) {
  return {leading_number(name.substr(digest_size + 1)),
          leading_number(name.substr(name.find(before_count) + before_count.size()))};
}

}  // namespace

Journal::Journal(fs::path folder, const std::string& identity)
    : folder_(std::move(folder)), fingerprint_(digest(identity)) {}

std::vector<fs::path> Journal::files(Shard shard) const {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder_, ignored)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with(fingerprint_) || !name.ends_with(".journal") ||
        name.find(before_count) == name.npos)
      continue;
    const Shard writer = shard_in(name);
    if (writer.count != shard.count || writer.index == shard.index) found.push_back(entry.path());
  }
  std::ranges::sort(found, {}, [&](const fs::path& path) { return fs::last_write_time(path, ignored); });
  return found;
}

std::size_t Journal::each_line(std::size_t tasks, Shard shard,
                               const std::function<void(std::size_t, std::string)>& visit) const {
  std::size_t shards = 0;
  for (const fs::path& path : files(shard)) {
    shards = shard_in(path.filename().string()).count;
    std::ifstream file(path, std::ios::binary);
    for (std::string line; std::getline(file, line);) {  // CHECKSUM TASK TEXT
      if (line.size() <= digest_size) continue;
      const std::string record = line.substr(digest_size + 1);
      const std::size_t task = leading_number(record);
      if (task < tasks && shard.owns(task) && line.starts_with(digest(record)))
        visit(task, record.substr(record.find(' ') + 1));
    }
  }
  return shards;
}

void Journal::open(Shard shard) {
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  path_ = folder_ / fmt::format("{}.{}{}{}.journal", fingerprint_, shard.index, before_count, shard.count);
  file_.open(path_, std::ios::binary | std::ios::app);
  write("\n");  // Ends a line that a kill cut short.
}

void Journal::append(std::size_t task, const std::string& line) {
  ensure(line.find('\n') == line.npos, "a task's text is one line");
  const std::string record = fmt::format("{} {}", task, line);
  write(fmt::format("{} {}\n", digest(record), record));
}

void Journal::write(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (file_ << text << std::flush) return;
  refuse_file(path_.string(), "cannot be written: {}; give another --work-dir",
              std::generic_category().message(errno));
}

void Journal::discard() {
  file_.close();
  std::error_code ignored;
  for (const fs::path& path : files()) fs::remove(path, ignored);
}

}  // namespace clustersim
