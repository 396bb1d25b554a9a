#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

namespace clustersim {

/// An error whose message is a text, or a format and its arguments.
struct FormattedError : std::runtime_error {
  using std::runtime_error::runtime_error;
  template <class First, class... Rest>
  FormattedError(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest)
      : runtime_error(fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...)) {}
};

/// One value is wrong. The message says what is accepted; whoever knows the field adds its name.
struct BadValue : FormattedError {
  using FormattedError::FormattedError;
};

/// One thing wrong with the input. `message` gives the value found and the fix.
struct Problem {
  std::string path;
  std::string message;
  std::string file;  // Filled in by the reader.

  bool operator==(const Problem&) const = default;
};
using Problems = std::vector<Problem>;

/// The user's mistake, or input past a limit: exit code 2.
struct InputError : std::runtime_error {
  explicit InputError(Problems found);
  InputError(std::string path, std::string message);
  template <class First, class... Rest>
  InputError(std::string path, fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest)
      : InputError(std::move(path),
                   fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...)) {}
  Problems problems;
};

/// Throws InputError about a file, or a line of one.
[[noreturn]] void refuse_file(const std::string& place, std::string message);
template <class First, class... Rest>
[[noreturn]] void refuse_file(const std::string& place, fmt::format_string<First, Rest...> format,
                              First&& first, Rest&&... rest) {
  refuse_file(place, fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...));
}

/// Gathers the mistakes in some input, so that reading goes on past them and they all come at once.
class ProblemCollector {
 public:
  /// Drops a repeat, and anything past the limit.
  void add(const Problem& problem);
  /// Runs `read`, and adds what it refuses. A BadValue gets the path and the file of `place`.
  void attempt(const std::function<void()>& read, const Problem& place = {});

  [[nodiscard]] const Problems& all() const { return problems_; }
  [[nodiscard]] bool full() const { return problems_.size() >= most_problems; }
  /// Throws InputError.
  void refuse_if_any() const;

 private:
  static constexpr std::size_t most_problems = 50;
  Problems problems_;
};

/// What `read` gives. A BadValue becomes an InputError about the flag or field `name`.
template <class Read>
auto read_value(const std::string& name, const Read& read) {
  try {
    return read();
  } catch (const BadValue& error) {
    throw InputError(name, error.what());
  }
}

/// A valid design that cannot work (storage fills, the job never finishes): exit code 3.
struct Infeasible : FormattedError {
  using FormattedError::FormattedError;
};

/// An invariant of ours, checked in every build: exit code 70.
inline void ensure(bool holds, const char* invariant) {
  if (!holds) [[unlikely]] {
    throw std::logic_error(invariant);
  }
}

}  // namespace clustersim
