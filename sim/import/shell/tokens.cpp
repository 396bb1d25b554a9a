#include <algorithm>
#include <array>

#include "sim/import/shell/syntax.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr int deepest_quoting = 32;
constexpr auto npos = std::string_view::npos;
// Longer ones first.
constexpr auto redirections =
    std::to_array<std::string_view>({"<<<", "<<-", "&>>", "<<", ">>", ">&", "<&", "&>", ">|", ">", "<"});
constexpr auto controls =
    std::to_array<std::string_view>({";;", "&&", "||", "|&", ";", "&", "|", "(", ")", "\n"});

std::size_t end_of_brackets(std::string_view text, std::size_t at, char close, int depth) {
  const char open = text[at++];
  for (int level = 1; at < text.size(); at = end_of_shell_form(text, at, depth + 1)) {
    level += text[at] == open ? 1 : 0;
    if (text[at] == close && --level == 0) return at + 1;
  }
  return npos;
}

class Lexer {
 public:
  Lexer(std::string_view text, const std::string& file, int line) : text_(text), file_(file), line_(line) {}

  std::vector<ShellToken> tokens() {
    while (at_ < text_.size()) {
      const std::string_view rest = text_.substr(at_);
      const auto begins = [&](std::string_view symbol) { return rest.starts_with(symbol); };
      const auto redirection = std::ranges::find_if(redirections, begins);
      const auto control = std::ranges::find_if(controls, begins);
      if (begins(" ") || begins("\t") || begins("\\\n")) {
        advance(at_ + (begins("\\") ? 2 : 1));
      } else if (begins("#")) {
        advance(std::min(text_.find('\n', at_), text_.size()));
      } else if (begins("((")) {
        add(ShellToken::Kind::word, end_of_brackets(text_, at_, ')', 0));
      } else if (begins("<(") || begins(">(")) {
        add(ShellToken::Kind::word, end_of_brackets(text_, at_ + 1, ')', 0));
      } else if (redirection != redirections.end()) {
        add_redirection(*redirection);
      } else if (control != controls.end()) {
        add(ShellToken::Kind::control, at_ + control->size());
        if (*control == "\n") read_here_documents();
      } else {
        add(ShellToken::Kind::word, end_of_word());
      }
    }
    tokens_.push_back({.line = line_});
    return std::move(tokens_);
  }

 private:
  [[nodiscard]] std::size_t end_of_word() const {
    std::size_t end = at_;
    while (end < text_.size() && !contains(std::string_view(" \t\n;&|()<>"), text_[end])) {
      end = end_of_shell_form(text_, end);
    }
    return end;
  }

  void advance(std::size_t end) {
    line_ += static_cast<int>(std::ranges::count(text_.substr(at_, end - at_), '\n'));
    at_ = end;
  }

  void add(ShellToken::Kind kind, std::size_t end) {
    if (end == npos) refuse_file(at_line(file_, line_), "a quote or a bracket is never closed");
    tokens_.push_back({kind, std::string(text_.substr(at_, end - at_)), line_, at_ == previous_end_});
    advance(end);
    previous_end_ = end;
  }

  void add_redirection(std::string_view symbol) {
    // In `2>&1`, the 2 is no argument.
    if (at_ == previous_end_ && tokens_.back().text.size() == 1 && plain_number(tokens_.back().text)) {
      tokens_.pop_back();
    }
    if (symbol == "<<" || symbol == "<<-") awaiting_body_.push_back(tokens_.size());
    add(ShellToken::Kind::redirection, at_ + symbol.size());
  }

  void read_here_documents() {
    for (const std::size_t index : awaiting_body_) {
      if (index + 1 >= tokens_.size()) continue;
      std::string delimiter = tokens_[index + 1].text;
      const auto quoting = [](char letter) { return contains(std::string_view("'\"\\"), letter); };
      HereDocument document{.expands = std::erase_if(delimiter, quoting) == 0};
      while (at_ < text_.size()) {
        const std::string_view line = text_.substr(at_, text_.find('\n', at_) - at_);
        advance(std::min(at_ + line.size() + 1, text_.size()));
        if (trimmed(line) == delimiter) break;
        document.body.append(line).push_back('\n');
      }
      tokens_[index].here_document = std::move(document);
    }
    awaiting_body_.clear();
  }

  std::string_view text_;
  const std::string& file_;
  int line_;
  std::size_t at_ = 0;
  std::size_t previous_end_ = npos;
  std::vector<ShellToken> tokens_;
  std::vector<std::size_t> awaiting_body_;
};

}  // namespace

std::size_t end_of_shell_form(std::string_view text, std::size_t at, int depth) {
  if (depth > deepest_quoting) return npos;
  const std::string_view rest = text.substr(at);
  if (rest.starts_with('\\')) return std::min(at + 2, text.size());
  if (rest.starts_with("$(")) return end_of_brackets(text, at + 1, ')', depth);
  if (rest.starts_with("${")) return end_of_brackets(text, at + 1, '}', depth);
  if (rest.starts_with("$[")) return end_of_brackets(text, at + 1, ']', depth);
  if (rest.starts_with('\'') || rest.starts_with('`')) {
    const std::size_t close = text.find(rest.front(), at + 1);
    return close == npos ? npos : close + 1;
  }
  if (!rest.starts_with('"')) return at + 1;
  for (++at; at < text.size(); at = text[at] == '\'' ? at + 1 : end_of_shell_form(text, at, depth + 1)) {
    if (text[at] == '"') return at + 1;
  }
  return npos;
}

std::vector<ShellToken> shell_tokens(std::string_view text, const std::string& file, int first_line) {
  return Lexer(text, file, first_line).tokens();
}

}  // namespace clustersim
