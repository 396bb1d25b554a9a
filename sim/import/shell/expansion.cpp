#include "sim/import/shell/expansion.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "models/units/lists.hpp"
#include "sim/import/shell/syntax.hpp"
#include "sim/import/shell/unknown_values.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_work = std::size_t{16} << 20;
constexpr int deepest_expansion = 64;

std::string joined(const ShellValue& value) { return joined_by(value, " "); }

std::optional<std::int64_t> integer(std::string_view text) {
  return evaluate_arithmetic(text, [](const std::string&) { return std::nullopt; });
}

/// Of NAME, a position or one of `@*#?$!`.
std::size_t parameter_length(std::string_view text) {
  if (text.empty()) return 0;
  const bool special = contains(std::string_view("@*#?$!0123456789"), text.front());
  return special ? 1 : name_length(text);
}

/// Those that an arithmetic expression assigns to, or steps with `++` or `--`.
std::vector<std::string> names_changed_in(std::string_view expression) {
  std::vector<std::string> names;
  for (std::size_t at = 0; at < expression.size(); ++at) {
    const std::size_t length = name_length(expression.substr(at));
    if (length == 0) continue;
    const std::string_view before = expression.substr(0, at);
    const std::string_view after = trimmed(expression.substr(at + length, 16));
    const std::string_view symbol = after.substr(0, after.find('='));
    const bool compares = symbol == "<" || symbol == ">" || after.starts_with("==");
    const bool assigns =
        symbol.size() < after.size() && !compares && symbol.find_first_not_of("+-*/%&|^<>") == symbol.npos;
    const bool steps = after.starts_with("++") || after.starts_with("--") || before.ends_with("++") ||
                       before.ends_with("--");
    if ((assigns || steps) && !std::isdigit(expression[at]))
      names.emplace_back(expression.substr(at, length));
    at += length - 1;
  }
  return names;
}

}  // namespace

std::size_t name_length(std::string_view text) {
  return std::ranges::find_if(text, [](unsigned char c) { return !std::isalnum(c) && c != '_'; }) -
         text.begin();
}

class ShellExpander::Fields {
 public:
  explicit Fields(bool splits) : splits_(splits) {}

  void add(std::string_view text, bool quoted) {
    if (quoted) current();
    for (const char letter : text) {
      if (splits_ && !quoted && contains(std::string_view(" \t\n"), letter)) {
        open_ = false;
      } else {
        current() += letter;
      }
    }
  }
  void add_each(const ShellValue& value, bool quoted) {
    for (const std::string& element : value) {
      if (&element != &value.front()) open_ = false;
      add(element, quoted);
    }
  }
  std::vector<std::string> take() { return std::move(fields_); }

 private:
  std::string& current() { return std::exchange(open_, true) ? fields_.back() : fields_.emplace_back(); }

  bool splits_;
  bool open_ = false;
  std::vector<std::string> fields_;
};

std::vector<std::string> ShellExpander::fields(std::string_view word) {
  Fields out(true);
  expand(word, false, out);
  return out.take();
}

std::string ShellExpander::text(std::string_view word) {
  Fields out(false);
  expand(word, false, out);
  return joined(out.take());
}

std::string ShellExpander::here_document(std::string_view body) {
  Fields out(false);
  for (std::size_t at = 0; at < body.size();) {
    if (body[at] == '$') {
      at += substitute(body.substr(at), true, out);
    } else if (body.substr(at).starts_with("\\\n")) {
      at += 2;
    } else {
      const bool escapes = body[at] == '\\' && body.substr(at + 1, 1).find_first_of("$\\`") == 0;
      at += escapes ? 1 : 0;
      out.add(body.substr(at++, 1), true);
    }
  }
  return joined(out.take());
}

void ShellExpander::note_use_of_given(const std::string& name) {
  if (!given.contains(name)) return;
  given_and_read.insert(name);
  built_on_.insert(name);
}

void ShellExpander::spend(std::size_t work) {
  spent_ += work;
  if (spent_ > most_work) throw BadValue("expands past the limit of 16 MiB; give the expanded command line");
}

void ShellExpander::expand(std::string_view word, bool quoted, Fields& out) {
  if (++depth_ > deepest_expansion) throw BadValue("nested more than {} deep", deepest_expansion);
  spend(word.size() + 1);
  while (!word.empty()) {
    std::size_t length = 1;
    if (word.front() == '$' || word.front() == '`') {
      length = substitute(word, quoted, out);
    } else if (word.front() == '\\' && word.size() > 1) {
      length = 2;
      const bool stays = quoted && !contains(std::string_view("$`\"\\\n"), word[1]);
      if (word[1] != '\n') out.add(stays ? word.substr(0, 2) : word.substr(1, 1), true);
    } else if (word.front() == '"' || (word.front() == '\'' && !quoted)) {
      length = std::min(end_of_shell_form(word, 0), word.size());
      const std::string_view inside = word.substr(1, std::max<std::size_t>(length, 2) - 2);
      if (word.front() == '"' && !inside.empty()) {
        expand(inside, true, out);
      } else {
        out.add(inside, true);
      }
    } else {
      out.add(word.substr(0, 1), quoted);
    }
    word.remove_prefix(length);
  }
  --depth_;
}

std::size_t ShellExpander::substitute(std::string_view rest, bool quoted, Fields& out) {
  const std::size_t end = end_of_shell_form(rest, 0);
  if (end == rest.npos) throw BadValue("a quote or a bracket is never closed");
  const std::string_view form = rest.substr(0, end);
  spend(end);
  if (form.starts_with("$((") && form.ends_with("))")) {
    out.add(arithmetic(form.substr(3, end - 5)), quoted);
  } else if (form.starts_with("$[")) {
    out.add(arithmetic(form.substr(2, end - 3)), quoted);
  } else if (form.starts_with("$(")) {
    out.add(command_output(form.substr(2, end - 3)), quoted);
  } else if (form.starts_with('`')) {
    out.add(command_output(form.substr(1, end - 2)), quoted);
  } else if (form.starts_with("${")) {
    parameter(form.substr(2, end - 3), quoted, out);
  } else if (const std::size_t length = parameter_length(rest.substr(1)); length > 0) {
    parameter(rest.substr(1, length), quoted, out);
    return length + 1;
  } else {
    out.add("$", quoted);
  }
  return end;
}

std::optional<ShellValue> ShellExpander::look_up(const std::string& name, std::string_view subscript) {
  const bool all_arguments = name == "@" || name == "*" || name == "#";
  const bool by_position = !name.empty() && std::isdigit(name.front());
  const auto found = variables.find(all_arguments || by_position ? "@" : name);
  const ShellValue none;
  const ShellValue& value = found == variables.end() ? none : found->second;
  if (name == "#") return ShellValue{std::to_string(value.size())};
  for (const std::string& element : value) spend(element.size() + 1);
  if (const auto said = given.find(name); said != given.end() && !by_position) {
    const std::string whole = joined(value);
    const bool unknown = doubt_in(without_unset_marks(whole)) && whole.find("--") == whole.npos;
    if (unknown && !built_on_.contains(name)) {
      given_and_read.insert(name);
      return ShellValue{said->second};
    }
    if (whole == said->second) note_use_of_given(name);
  }
  if (subscript == "@" || (name == "@" && !value.empty())) {
    if (found != variables.end()) return value;
  } else if (subscript == "*" || all_arguments) {
    if (!value.empty()) return ShellValue{joined(value)};
  } else {
    const auto index =
        by_position ? integer(name + "-1") : integer(subscript.empty() ? "0" : arithmetic(subscript));
    if (!index) return ShellValue{unknown_mark(fmt::format("an index on line {} is not known", line))};
    if (*index >= 0 && *index < std::ssize(value)) return ShellValue{value[static_cast<std::size_t>(*index)]};
  }
  if (name != "0" && name != "?" && name != "$" && name != "!")
    unset_names.insert(all_arguments ? "@" : name);
  return std::nullopt;
}

void ShellExpander::parameter(std::string_view inside, bool quoted, Fields& out) {
  const bool counts = inside.size() > 1 && inside.starts_with('#');
  inside.remove_prefix(counts ? 1 : 0);
  const std::string name(inside.substr(0, std::max(name_length(inside), parameter_length(inside))));
  std::string_view operation = inside.substr(name.size());
  std::string_view subscript;
  if (const auto close = operation.find(']'); operation.starts_with('[') && close != operation.npos) {
    subscript = operation.substr(1, close - 1);
    operation.remove_prefix(close + 1);
  }
  const std::optional<ShellValue> value = look_up(name, subscript);
  const std::string whole = value ? joined(*value) : "";
  const std::string unset =
      unset_mark(name == "@" || name == "*" ? "the script has no arguments here"
                                            : fmt::format("variable {} is not set", name));
  const bool empty_is_unset = operation.starts_with(':');
  const bool has_value = value && !(empty_is_unset && without_unset_marks(whole).empty());
  const std::string_view rest = operation.substr(empty_is_unset ? 1 : 0);
  if (counts && value && !doubt_in(whole)) {
    out.add(std::to_string(subscript == "@" ? value->size() : whole.size()), quoted);
  } else if (rest.starts_with('+')) {
    if (has_value) expand(rest.substr(1), quoted, out);
  } else if (rest.starts_with('-') && !has_value) {
    expand(rest.substr(1), quoted, out);
  } else if (rest.starts_with('=') && !has_value) {
    const std::string assigned = text(rest.substr(1));
    variables[name] = {assigned};
    out.add(assigned, quoted);
  } else if (!value) {
    out.add(unset, quoted);
  } else if (!counts && (operation.empty() || rest.find_first_of("-=?") == 0)) {
    out.add_each(*value, quoted);
  } else if (const auto first = integer(rest); first && *first > 0 && empty_is_unset && name == "@") {
    const auto skipped = static_cast<std::ptrdiff_t>(std::min<std::int64_t>(*first - 1, std::ssize(*value)));
    out.add_each({value->begin() + skipped, value->end()}, quoted);
  } else {
    // Any flags in it are kept, so that one that matters stops the import.
    const std::string mark =
        unknown_mark(fmt::format("line {} edits {} in a way that is not read", line, name));
    for (const std::string_view word : words_of(whole, " \t\n")) {
      if (word.starts_with("--")) out.add(mark + std::string(word) + " ", quoted);
    }
    out.add(mark, quoted);
  }
}

std::string ShellExpander::command_output(std::string_view command) {
  command = trimmed(command);
  if (command.starts_with("expr ")) return arithmetic(text(command.substr(5)));
  return unknown_mark(fmt::format("it comes from a command on line {}, which is never run", line));
}

std::string ShellExpander::arithmetic(std::string_view expression) {
  std::string expanded = text(expression);
  std::optional<std::string> doubt = doubt_in(expanded);
  const auto value_of = [&](const std::string& name) {
    const std::string value = text("$" + name);
    if (!doubt) doubt = doubt_in(value);
    return integer(value);
  };
  if (const auto number = doubt ? std::nullopt : evaluate_arithmetic(expanded, value_of)) {
    return std::to_string(*number);
  }
  std::string mark =
      unknown_mark(doubt.value_or(fmt::format("the arithmetic on line {} has no value", line)));
  for (const std::string& name : names_changed_in(without_marks(expanded))) {
    spend(mark.size());
    variables[name] = {mark};
  }
  return mark;
}

}  // namespace clustersim
