#include "models/units/errors.hpp"

#include <algorithm>

namespace clustersim {
namespace {

std::string one_per_line(const Problems& problems) {
  std::string text;
  for (const Problem& problem : problems) {
    if (!text.empty()) text += '\n';
    if (!problem.file.empty()) text += problem.file + ": ";
    if (!problem.path.empty()) text += problem.path + ": ";
    text += problem.message;
  }
  return text;
}

}  // namespace

InputError::InputError(Problems found)
    : std::runtime_error(one_per_line(found)), problems(std::move(found)) {}

InputError::InputError(std::string path, std::string message)
    : InputError(Problems{{.path = std::move(path), .message = std::move(message)}}) {}

void refuse_file(const std::string& place, std::string message) {
  throw InputError({{.message = std::move(message), .file = place}});
}

void ProblemCollector::add(const Problem& problem) {
  if (!full() && std::ranges::count(problems_, problem) == 0) problems_.push_back(problem);
}

void ProblemCollector::attempt(const std::function<void()>& read, const Problem& place) {
  try {
    read();
  } catch (const BadValue& error) {
    add({place.path, error.what(), place.file});
  } catch (const InputError& error) {
    for (const Problem& problem : error.problems) add(problem);
  }
}

void ProblemCollector::refuse_if_any() const {
  if (!problems_.empty()) throw InputError(problems_);
}

}  // namespace clustersim
