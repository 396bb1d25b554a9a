#include "sim/report/output.hpp"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string_view>
#include <system_error>

#include <fmt/format.h>
#include <unistd.h>

#include "models/units/errors.hpp"
#include "sim/report/terminal.hpp"

namespace clustersim {
namespace {

namespace fs = std::filesystem;

bool is_stdout(const std::string& path) { return path.empty() || path == "-"; }

bool write_all(std::FILE* file, const std::string& text) {
  return std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
}

bool write_file(const fs::path& path, const char* mode, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (!file) return false;
  // A full disk may show only when the data reaches it. A pipe cannot be synced.
  const bool written = write_all(file, text) && (fsync(fileno(file)) == 0 || errno == EINVAL);
  const int error = errno;
  const bool closed = std::fclose(file) == 0;
  if (!written) errno = error;
  return written && closed;
}

/// A device or a pipe cannot be renamed over, and /dev/stdout may stand for a file that is being added to.
bool is_stream(const std::string& path, const fs::file_status& status) {
  return (fs::exists(status) && !fs::is_regular_file(status)) || path.starts_with("/dev/std") ||
         path.starts_with("/dev/fd/");
}

/// Holds back Ctrl-C and its like, so that no draft is left behind.
class Uninterrupted {
 public:
  Uninterrupted() {
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&held, signal);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  Uninterrupted(const Uninterrupted&) = delete;
  ~Uninterrupted() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

[[noreturn]] void refuse(const std::string& path, int error) {
  refuse_file(path, "cannot be written: " + std::generic_category().message(error));
}

}  // namespace

void print_message(const std::string& message) {
  std::istringstream lines(message);
  for (std::string line; std::getline(lines, line);) {
    std::fputs(fmt::format("clustersim: {}\n", printable(line)).c_str(), stderr);
  }
}

void check_output(const std::string& path) {
  if (is_stdout(path)) return;
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_directory(status)) refuse(path, EISDIR);
  const fs::path checked = fs::exists(status) ? fs::path(path) : fs::path(path).parent_path() / ".";
  if (access(checked.c_str(), W_OK) != 0) refuse(path, errno);
}

void write_output(const std::string& path, const std::string& text) {
  if (is_stdout(path)) {
    if (!write_all(stdout, text) && errno != EPIPE) refuse("stdout", errno);
    return;
  }
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (is_stream(path, status)) {
    if (!write_file(path, "ab", text) && errno != EPIPE) refuse(path, errno);
    return;
  }
  check_output(path);
  const Uninterrupted uninterrupted;
  const fs::path target = fs::exists(status) ? fs::canonical(path) : fs::path(path);
  const fs::path draft = target.parent_path() / fmt::format(".clustersim-{}.partial", getpid());
  fs::remove(draft, ignored);
  const bool written = write_file(draft, "wbx", text);
  if (written && fs::exists(status)) fs::permissions(draft, status.permissions(), ignored);
  if (!written || std::rename(draft.c_str(), target.c_str()) != 0) {
    const int error = errno;
    fs::remove(draft, ignored);
    refuse(path, error);
  }
}

std::string output_identity(const std::string& path) {
  std::error_code ignored;
  return is_stdout(path) ? "stdout" : fs::weakly_canonical(fs::absolute(path, ignored), ignored).string();
}

bool is_replaced(const std::string& path) {
  std::error_code ignored;
  return !is_stdout(path) && !is_stream(path, fs::status(path, ignored));
}

bool is_terminal(const std::string& path) { return is_stdout(path) && isatty(STDOUT_FILENO); }

bool wants_colour(const std::string& path) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value ? value : "");
  };
  return is_terminal(path) && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

}  // namespace clustersim
