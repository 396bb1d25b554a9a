#include "sim/import/shell/assignment.hpp"

#include <algorithm>
#include <utility>

#include "models/units/lists.hpp"
#include "sim/import/shell/unknown_values.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

/// NAME=VALUE, NAME+=VALUE or NAME[SUBSCRIPT]=VALUE.
struct Assignment {
  std::string name;
  std::optional<std::string_view> subscript;
  bool appends = false;
  std::string_view value;
};

std::optional<Assignment> assignment_in(std::string_view word) {
  Assignment found{std::string(word.substr(0, name_length(word)))};
  word.remove_prefix(found.name.size());
  if (const std::size_t close = word.find(']'); word.starts_with('[') && close != word.npos) {
    found.subscript = word.substr(1, close - 1);
    word.remove_prefix(close + 1);
  }
  found.appends = word.starts_with("+=");
  if (found.name.empty() || !(found.appends || word.starts_with('='))) return std::nullopt;
  found.value = word.substr(found.appends ? 2 : 1);
  return found;
}

}  // namespace

bool ShellAssigner::is_assignment(const ShellWord& word) { return assignment_in(word.text).has_value(); }

void ShellAssigner::assign(const ShellWord& word) {
  const std::optional<Assignment> found = assignment_in(word.text);
  if (!found) return;
  const auto& [name, subscript, appends, written] = *found;
  if (const auto target = references_.find(name); target != references_.end())
    return make_unknown(target->second);
  if (appends) shell_.note_use_of_given(name);
  if (subscript) {
    const std::string before = appends ? shell_.text(fmt::format("${{{}[{}]}}", name, *subscript)) : "";
    return assign_element(name, *subscript, before + shell_.text(written));
  }
  if (integers_.contains(name) && !word.elements) {
    const std::string sum = shell_.arithmetic(fmt::format("{}+({})", appends ? name : "0", written));
    shell_.variables[name] = {sum};
    return;
  }
  ShellValue added;
  for (const std::string& element : word.elements.value_or(ShellValue{})) {
    for (std::string& field : shell_.fields(element)) added.push_back(std::move(field));
  }
  if (!word.elements) added = {shell_.text(written)};
  ShellValue& value = shell_.variables[name];
  if (!appends) value.clear();
  if (!word.elements && !value.empty()) {
    value.front() += added.front();
  } else {
    append(value, added);
  }
}

void ShellAssigner::assign_element(const std::string& name, std::string_view subscript, std::string text) {
  const std::optional<double> index = plain_number(shell_.arithmetic(subscript));
  ShellValue& value = shell_.variables[name];
  if (index >= 0 && index <= static_cast<double>(value.size())) {
    const auto place = static_cast<std::size_t>(*index);
    value.resize(std::max(value.size(), place + 1));
    value[place] = std::move(text);
    return;
  }
  const std::string mark = unknown_mark(fmt::format("an index on line {} is not followed", shell_.line));
  value.push_back(std::move(text));
  shell_.spend(value.size() * mark.size());
  for (std::string& element : value) element.insert(0, mark);
}

void ShellAssigner::declare(std::span<const ShellWord> words, bool in_function) {
  const std::string& command = words.front().text;
  const bool scopes = command != "export" && command != "readonly";
  std::string options;
  std::string undone;
  for (const ShellWord& word : words.subspan(1)) {
    if (word.text.starts_with('-') || word.text.starts_with('+')) {
      (word.text.starts_with('-') ? options : undone) += word.text;
      continue;
    }
    if (options.find_first_of("pfF") != options.npos) return;  // It only prints, or is about functions.
    const std::string name = word.text.substr(0, name_length(word.text));
    if (scopes && in_function && !contains(options, 'g') && !scopes_.back().contains(name)) {
      make_local(word);
      if (name == word.text) shell_.variables.erase(name);
    }
    if (contains(options, 'i')) integers_.insert(name);
    if (contains(undone, 'i')) integers_.erase(name);
    references_.erase(name);
    assign(word);
    if (scopes && contains(options, 'n')) {
      references_[name] = shell_.text("$" + name);
      make_unknown(name);
    }
  }
}

std::string ShellAssigner::calculate(std::string_view expression) {
  expression = trimmed(expression);
  const std::string name(expression.substr(0, name_length(expression)));
  const std::string_view rest = trimmed(expression.substr(name.size()));
  const bool assigns = rest.starts_with('=') && !rest.starts_with("==");
  std::string value = shell_.arithmetic(assigns ? rest.substr(1) : expression);
  if (assigns) shell_.variables[name] = {value};
  return value;
}

void ShellAssigner::make_unknown(const std::string& name) {
  shell_.variables[name] = {unknown_mark(
      fmt::format("line {} gives {} a value that is known only at run time", shell_.line, name))};
}

bool ShellAssigner::run_builtin(const std::string& name, const ShellValue& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  if (name == "shift") {
    ShellValue& given = shell_.variables["@"];
    const double count =
        std::clamp(arguments.empty() ? 1 : plain_number(arguments.front()).value_or(1), 0.0, 1e6);
    given.erase(given.begin(),
                given.begin() + std::min(static_cast<std::ptrdiff_t>(count), std::ssize(given)));
  } else if (name == "set" && dashes != arguments.end()) {
    shell_.variables["@"] = {dashes + 1, arguments.end()};
  } else if (name == "let") {
    for (const std::string& word : arguments) calculate(word);
  } else if (name == "unset") {
    for (const std::string& word : arguments) shell_.variables.erase(word);
  } else if (name == "read" || name == "mapfile" || name == "readarray") {
    for (const std::string& word : arguments) make_unknown(word);
  } else if (name == "printf" && arguments.size() > 1 && arguments.front() == "-v") {
    make_unknown(arguments[1]);
  } else {
    return false;
  }
  return true;
}

void ShellAssigner::make_local(const ShellWord& word) {
  const std::string name = word.text.substr(0, name_length(word.text));
  const auto outer = shell_.variables.find(name);
  if (outer == shell_.variables.end()) {
    scopes_.back().try_emplace(name);
    return;
  }
  for (const std::string& element : outer->second) shell_.spend(element.size() + 1);
  scopes_.back().try_emplace(name, outer->second);
}

void ShellAssigner::close_scope() {
  for (auto& [name, outer] : scopes_.back()) {
    shell_.variables.erase(name);
    integers_.erase(name);
    references_.erase(name);
    if (outer) shell_.variables[name] = std::move(*outer);
  }
  scopes_.pop_back();
}

}  // namespace clustersim
