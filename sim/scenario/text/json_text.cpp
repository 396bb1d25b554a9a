#include "sim/scenario/text/json_text.hpp"

#include <algorithm>
#include <sstream>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/units/errors.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::size_t deepest = 32;
constexpr std::size_t most_values = 4'000'000;

constexpr std::size_t longest_key = 1000;

/// Where the comment that begins at `at` ends, or `at` if none does.
std::size_t end_of_comment(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with("//") || rest.starts_with('#')) {
    return std::min(text.find_first_of("\r\n", at), text.size());
  }
  const std::size_t close = rest.starts_with("/*") ? text.find("*/", at + 2) : at;
  if (close == text.npos) return text.npos;
  return close == at ? at : close + 2;
}

/// With spaces for comments, trailing commas and no-break spaces, so that every line keeps its number.
std::string strict_json(std::string_view written) {
  std::string text(written);
  std::size_t comma = text.npos;  // One that followed a value, while nothing else has come since.
  char previous = '[';
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t blank_end =
        written.substr(at).starts_with("\u00A0") ? at + 2 : end_of_comment(written, at);
    if (blank_end == text.npos) break;  // The parser reports the open comment.
    for (std::size_t blank = at; blank < blank_end; ++blank) {
      if (text[blank] != '\n' && text[blank] != '\r') text[blank] = ' ';
    }
    const char letter = text[at];
    if (letter == '\r' && written.substr(at + 1, 1) != "\n" && written.substr(at + 1, 2) != "\r\n")
      text[at] = '\n';
    if (blank_end > at) at = blank_end - 1;
    if (letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n') continue;
    if ((letter == '}' || letter == ']') && comma != text.npos) text[comma] = ' ';
    comma = letter == ',' && previous != '[' && previous != '{' && previous != ',' ? at : text.npos;
    previous = letter;
    if (letter != '"') continue;
    for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  }
  return text;
}

/// Puts quotes around the numbers that Python writes and JSON lacks.
std::string with_non_finite_quoted(std::string_view strict) {
  std::string text;
  bool quoted = false;
  while (!strict.empty()) {
    std::size_t length = quoted && strict.starts_with('\\') ? 2 : 1;
    std::string_view quote;
    for (const std::string_view word : {"Infinity", "-Infinity", "NaN"}) {
      if (quoted || !strict.starts_with(word)) continue;
      length = word.size();
      quote = "\"";
    }
    if (strict.starts_with('"')) quoted = !quoted;
    text.append(quote).append(strict.substr(0, length)).append(quote);
    strict.remove_prefix(std::min(length, strict.size()));
  }
  return text;
}

std::string_view hint_for(std::string_view token, std::string_view reason) {
  if (token.ends_with('\xE2')) return R"(; use plain quotes ("), not curly ones)";
  if (token.ends_with('\'')) return R"(; text goes in double quotes ("))";
  if (reason.find("forbidden character after backslash") != reason.npos) return "; in a path, write / for \\";
  if (reason.find("unexpected string literal; expected '") != reason.npos) return "; is a comma missing?";
  if (reason.find("invalid literal") != reason.npos) return R"(; keys, names and quantities go in quotes)";
  return "";
}

/// Finds what nlohmann's parser would pass over (a duplicate key), choke on (deep nesting) or forget (lines).
class Inspector : public nlohmann::json_sax<Json> {
 public:
  Inspector(const std::string& text, const std::string& file, const std::set<std::string>& wanted)
      : text_(text), file_(file), wanted_(wanted), stream_(text) {}

  std::map<std::string, int> inspect() {
    Json::sax_parse(stream_, this);
    problems_.refuse_if_any();
    return std::move(lines_);
  }

  bool null() override { return value(); }
  bool boolean(bool /*value*/) override { return value(); }
  bool number_integer(number_integer_t /*value*/) override { return value(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return value(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return value(); }
  bool string(string_t& /*value*/) override { return value(); }
  bool binary(binary_t& /*value*/) override { return value(); }
  bool start_object(std::size_t /*size*/) override { return open(false); }
  bool start_array(std::size_t /*size*/) override { return open(true); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& key) override {
    if (key.size() > longest_key) return fail(fmt::format("a key is longer than {} bytes", longest_key));
    levels_.back().key = key;
    const auto [first, fresh] = levels_.back().key_lines.emplace(key, line());
    if (!fresh) {
      problems_.add({.path = path(),
                     .message = fmt::format("is given twice, first on line {}; keep one", first->second),
                     .file = at_line(file_, line())});
    }
    note_line();
    return !problems_.full();
  }

  bool parse_error(std::size_t /*offset*/, const std::string& token, const Json::exception& error) override {
    std::string_view reason = error.what();
    const auto dash = reason.find(" - ");
    reason.remove_prefix(dash == reason.npos ? reason.find(']') + 2 : dash + 3);
    const std::string_view hint = hint_for(token, reason);
    if (!hint.empty()) reason = reason.substr(0, reason.find("; last read"));
    return fail(fmt::format("not valid JSON: {:.200}{}", as_utf8(reason), hint));
  }

 private:
  struct Level {
    bool list = false;
    std::size_t items = 0;
    std::string key;
    std::map<std::string, int> key_lines;
  };

  bool value() {
    if (++values_ > most_values) return fail("holds more than the limit of four million values");
    if (levels_.empty() || !levels_.back().list) return true;
    levels_.back().key = std::to_string(levels_.back().items++);
    note_line();
    return true;
  }
  bool open(bool list) {
    if (!value()) return false;
    levels_.push_back({.list = list});
    return levels_.size() <= deepest || fail(fmt::format("nested more than {} deep", deepest));
  }
  bool close() {
    levels_.pop_back();
    return true;
  }
  [[nodiscard]] std::string path() const {
    std::string dotted;
    for (const Level& level : levels_) dotted += (dotted.empty() ? "" : ".") + level.key;
    return dotted;
  }
  void note_line() {
    if (!wanted_.empty() && wanted_.contains(path())) lines_[path()] = line();
  }
  /// Of the last character read.
  int line() {
    const auto read = static_cast<std::size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    for (; counted_ + 1 < read; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }
  bool fail(std::string message) {
    problems_.add({.message = std::move(message), .file = at_line(file_, line())});
    return false;
  }

  const std::string& text_;
  const std::string& file_;
  const std::set<std::string>& wanted_;
  std::istringstream stream_;
  std::vector<Level> levels_;
  std::size_t values_ = 0;
  std::size_t counted_ = 0;
  int line_ = 1;
  std::map<std::string, int> lines_;
  ProblemCollector problems_;
};

}  // namespace

Json parse_json(std::string_view text, const std::string& file) {
  if (trimmed(text).empty()) refuse_file(file, "is empty");
  const std::string strict = strict_json(text);
  Inspector(strict, file, {}).inspect();
  return Json::parse(strict);
}

Json parse_python_json(std::string_view text, const std::string& file) {
  return parse_json(with_non_finite_quoted(strict_json(text)), file);
}

std::map<std::string, int> lines_of_paths(std::string_view text, const std::set<std::string>& paths) {
  return Inspector(with_non_finite_quoted(strict_json(text)), "", paths).inspect();
}

}  // namespace clustersim
