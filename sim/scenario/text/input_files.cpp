#include "sim/scenario/text/input_files.hpp"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <set>
#include <vector>

#include "models/units/lists.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

namespace fs = std::filesystem;

std::string whole_path(const std::string& path) {
  std::error_code ignored;
  return path == "-" ? path : fs::absolute(path, ignored).lexically_normal().string();
}

/// An object, or a comment before one.
bool looks_like_json(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n\u00A0")));
  return text.starts_with('{') || text.starts_with("//") || text.starts_with("/*");
}

/// Links count, and so does the file that stdin is redirected from.
void check_apart(const std::vector<std::string>& outputs, const std::string& input) {
  std::error_code ignored;
  for (const std::string& output : outputs) {
    if (fs::is_regular_file(output, ignored) &&
        fs::equivalent(output, input == "-" ? "/dev/stdin" : input, ignored))
      refuse_file(output, "is also an input, and would be overwritten; write to another file");
  }
}

}  // namespace

struct InputFiles::State {
  std::map<std::string, std::string> contents;
  Disk disk = Disk::visible;
  std::mutex mutex;
  std::set<std::string> inputs;
  std::vector<std::string> outputs;
};

InputFiles::InputFiles(const std::map<std::string, std::string>& contents, Disk disk)
    : state_(std::make_shared<State>()) {
  for (const auto& [path, bytes] : contents) state_->contents[whole_path(path)] = bytes;
  state_->disk = disk;
}

std::string InputFiles::read(const std::string& path) const {
  const auto held = state_->contents.find(whole_path(path));
  const bool on_disk = held == state_->contents.end();
  if (on_disk && state_->disk == Disk::hidden)
    refuse_file(shown_path(path), "is not among the files that were given");
  if (on_disk) add_input(path);
  std::string text = on_disk ? read_text_file(path) : decoded_text(held->second, path);
  if (log_) {
    const std::scoped_lock lock(state_->mutex);
    const auto [entry, is_new] = log_->try_emplace(whole_path(path), ReadFile{path});
    if (is_new && looks_like_json(text)) entry->second.json = text;
  }
  return text;
}

InputFiles InputFiles::with_log() const {
  InputFiles copy = *this;
  copy.log_ = std::make_shared<std::map<std::string, ReadFile>>();
  return copy;
}

std::vector<ReadFile> InputFiles::logged() const {
  if (!log_) return {};
  const std::scoped_lock lock(state_->mutex);
  return mapped(*log_, [](const auto& entry) { return entry.second; });
}

std::optional<std::string> InputFiles::find(const std::string& path) const {
  if (state_->contents.contains(whole_path(path))) return whole_path(path);
  if (state_->disk == Disk::hidden) return std::nullopt;
  std::error_code ignored;
  return fs::exists(path, ignored) ? std::optional(fs::weakly_canonical(path, ignored).string())
                                   : std::nullopt;
}

void InputFiles::reserve_output(const std::string& path) const {
  const std::scoped_lock lock(state_->mutex);
  state_->outputs.push_back(path);
}

void InputFiles::add_input(const std::string& path) const {
  const std::scoped_lock lock(state_->mutex);
  state_->inputs.insert(path);
  check_apart(state_->outputs, path);
}

void InputFiles::check_outputs() const {
  const std::scoped_lock lock(state_->mutex);
  for (const std::string& input : state_->inputs) check_apart(state_->outputs, input);
}

}  // namespace clustersim
