#include "sim/scenario/text/text_scan.hpp"

#include <array>
#include <cmath>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>

namespace clustersim {
namespace {

constexpr std::size_t most_lines = 4'000'000;
constexpr std::size_t longest_number = 400;
constexpr auto spaces = std::to_array<std::string_view>({" ", "\t", "\r", "\n", "\u00A0", "\u202F"});

}  // namespace

std::string at_line(const std::string& file, int line) {
  return line > 0 ? fmt::format("{}:{}", file, line) : file;
}

std::vector<std::string_view> lines_of(std::string_view text, const std::string& file) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    if (lines.size() == most_lines) refuse_file(file, "is longer than the limit of four million lines");
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    if (text.starts_with("\r\r\n")) text.remove_prefix(1);  // CRLF written in Windows' text mode.
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (auto start = text.find_first_not_of(separators); start != text.npos;) {
    const auto end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; std::exchange(before, text.size()) != text.size();) {
    for (const std::string_view space : spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string as_utf8(std::string_view bytes) {
  namespace conv = boost::locale::conv;
  std::string valid = conv::utf_to_utf<char>(bytes.data(), bytes.data() + bytes.size());
  if (valid == bytes) return valid;
  std::u16string points;
  for (const unsigned char byte : bytes) points += byte;
  return conv::utf_to_utf<char>(points);
}

std::optional<double> plain_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto number = number_in<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<double> grouped_number(std::string_view text, char decimal_mark) {
  if (text.size() > longest_number) return std::nullopt;
  const char other_mark = decimal_mark == '.' ? ',' : '.';
  std::string digits(text);
  for (const std::string_view gap : {" ", "\u00A0", "\u202F", "'", "\u2019"}) {
    boost::replace_all(digits, gap, std::string(1, other_mark));
  }
  boost::replace_first(digits, "\u2212", "-");
  const std::size_t first = digits.find_first_not_of("+-");
  const std::size_t whole_end = std::min(digits.find_first_of({decimal_mark, 'e', 'E'}), digits.size());
  const std::size_t gap = digits.find(other_mark);
  if (gap != digits.npos) {
    if (gap == first || gap > first + 3 || digits[first] == '0' || gap > whole_end) return std::nullopt;
    for (std::size_t at = gap; at < digits.size(); ++at) {
      const bool due = at < whole_end && (whole_end - at) % 4 == 0;
      if (due != (digits[at] == other_mark)) return std::nullopt;
    }
    std::erase(digits, other_mark);
  }
  std::ranges::replace(digits, decimal_mark, '.');
  return plain_number(digits);
}

}  // namespace clustersim
