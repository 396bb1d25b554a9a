#include "sim/import/shell/syntax.hpp"

#include <array>
#include <utility>

#include <fmt/format.h>

#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

using Kind = ShellNode::Kind;

constexpr int deepest_block = 64;
constexpr auto closers =
    std::to_array<std::string_view>({"then", "elif", "else", "fi", "do", "done", "esac", "}", ")", ";;"});

class Parser {
 public:
  Parser(std::vector<ShellToken> tokens, const std::string& file) : tokens_(std::move(tokens)), file_(file) {}

  ShellNode script() {
    ShellNode all = sequence();
    if (!at_end()) fail(fmt::format(R"("{:.40}" closes nothing)", peek().text));
    return all;
  }

 private:
  [[nodiscard]] const ShellToken& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  [[nodiscard]] bool at_end() const { return peek().kind == ShellToken::Kind::end; }
  [[nodiscard]] bool at_word() const { return peek().kind == ShellToken::Kind::word; }
  [[noreturn]] void fail(const std::string& message) const {
    refuse_file(at_line(file_, peek().line), "not a valid shell script: " + message);
  }
  bool accept(std::string_view text) {
    if (peek().text != text) return false;
    ++at_;
    return true;
  }
  void expect(std::string_view text) {
    if (!accept(text)) fail(fmt::format(R"(expected "{}")", text));
  }
  void skip_separators() {
    while (accept("\n") || accept(";") || accept("&")) continue;
  }
  ShellWord word() {
    if (!at_word()) fail("expected a word");
    return {tokens_[at_++].text};
  }
  [[nodiscard]] ShellNode node(Kind kind) const { return {.kind = kind, .line = peek().line}; }
  void descend() {
    if (++depth_ > deepest_block) fail(fmt::format("nested more than {} deep", deepest_block));
  }

  ShellNode sequence() {
    ShellNode all = node(Kind::sequence);
    for (skip_separators(); !at_end() && !contains(closers, peek().text); skip_separators()) {
      all.children.push_back(and_or());
    }
    return all;
  }

  ShellNode sequence_until(std::string_view closer) {
    ShellNode all = sequence();
    expect(closer);
    return all;
  }

  ShellNode and_or() {
    const int depth = depth_;
    ShellNode left = pipeline();
    while (peek().text == "&&" || peek().text == "||") {
      descend();
      ShellNode pair = node(tokens_[at_++].text == "&&" ? Kind::both : Kind::either);
      while (accept("\n")) continue;
      pair.children.push_back(std::move(left));
      pair.children.push_back(pipeline());
      left = std::move(pair);
    }
    depth_ = depth;
    return left;
  }

  ShellNode pipeline() {
    ShellNode stages = node(accept("!") ? Kind::negation : Kind::sequence);
    stages.children.push_back(command());
    while (accept("|") || accept("|&")) {
      while (accept("\n")) continue;
      stages.children.push_back(command());
    }
    if (stages.children.size() > 1) {
      for (ShellNode& stage : stages.children) stage = in_subshell(std::move(stage));
    }
    return stages;
  }

  static ShellNode in_subshell(ShellNode inner) {
    ShellNode found{.kind = Kind::subshell, .line = inner.line};
    found.children.push_back(std::move(inner));
    return found;
  }

  ShellNode command() {
    descend();
    ShellNode found = compound_or_simple();
    while (peek().kind == ShellToken::Kind::redirection) redirection(found);
    --depth_;
    return found;
  }

  ShellNode compound_or_simple() {
    if (accept("if")) return branch();
    if (peek().text == "while" || peek().text == "until") return loop();
    if (accept("for")) return for_each();
    if (accept("case")) return selection();
    if (accept("{")) return sequence_until("}");
    if (accept("(")) return in_subshell(sequence_until(")"));
    const bool has_brackets = peek(1).text == "(" && peek(2).text == ")" && !peek().text.ends_with('=');
    if (accept("function") || has_brackets) return function();
    return simple();
  }

  ShellNode branch() {
    ShellNode found = node(Kind::branch);
    found.children.push_back(sequence_until("then"));
    found.children.push_back(sequence());
    if (accept("elif")) {
      descend();
      found.children.push_back(branch());
      --depth_;
    } else {
      accept("else");
      found.children.push_back(sequence_until("fi"));
    }
    return found;
  }

  ShellNode loop() {
    ShellNode found = node(Kind::loop);
    ShellNode condition = node(word().text == "until" ? Kind::negation : Kind::sequence);
    condition.children.push_back(sequence_until("do"));
    found.children.push_back(std::move(condition));
    found.children.push_back(sequence_until("done"));
    return found;
  }

  ShellNode for_each() {
    ShellNode found = node(Kind::for_each);
    if (peek().text.starts_with("((")) {  // A loop whose condition cannot be told.
      found.kind = Kind::loop;
      found.children.push_back(node(Kind::command));
      found.children.back().words.push_back(word());
    } else {
      found.words.push_back(word());
      if (!accept("in")) found.words.push_back({R"("$@")"});
      while (at_word() && peek().text != "do") found.words.push_back(word());
    }
    skip_separators();
    expect("do");
    found.children.push_back(sequence_until("done"));
    return found;
  }

  ShellNode selection() {
    ShellNode found = node(Kind::selection);
    found.words.push_back(word());
    skip_separators();
    expect("in");
    for (skip_separators(); !accept("esac"); skip_separators()) {
      ShellNode arm = node(Kind::arm);
      accept("(");
      do arm.words.push_back(word());
      while (accept("|"));
      expect(")");
      arm.children.push_back(sequence());
      accept(";;");
      found.children.push_back(std::move(arm));
    }
    return found;
  }

  ShellNode function() {
    ShellNode found = node(Kind::function);
    found.words.push_back(word());
    if (accept("(")) expect(")");
    while (accept("\n")) continue;
    found.children.push_back(command());
    return found;
  }

  ShellNode simple() {
    ShellNode found = node(Kind::command);
    if (peek().text == "[[") {  // Up to ]], operators are words.
      while (!at_end() && peek().text != "]]") found.words.push_back({tokens_[at_++].text});
    }
    const std::size_t start = at_;
    while (at_word() || peek().kind == ShellToken::Kind::redirection) {
      if (!at_word()) {
        redirection(found);
        continue;
      }
      found.words.push_back(word());
      if (found.words.back().text.ends_with('=') && peek().touches_previous && accept("(")) {
        found.words.back().elements = elements();
      }
    }
    if (at_ == start)
      fail(at_end() ? "unexpected end of file" : fmt::format(R"(unexpected "{}")", peek().text));
    return found;
  }

  std::vector<std::string> elements() {
    std::vector<std::string> all;
    while (!accept(")")) {
      if (!accept("\n")) all.push_back(word().text);
    }
    return all;
  }

  void redirection(ShellNode& command) {
    const ShellToken& symbol = tokens_[at_++];
    const std::string target = word().text;
    if (symbol.here_document) command.here_document = symbol.here_document;
    if (symbol.text == ">") command.written_file = target;
  }

  std::vector<ShellToken> tokens_;
  const std::string& file_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

ShellNode parse_shell(std::string_view text, const std::string& file, int first_line) {
  return Parser(shell_tokens(text, file, first_line), file).script();
}

}  // namespace clustersim
