#include <charconv>
#include <vector>

#include "sim/import/readers.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {

std::optional<std::string> expand_repetition(std::string_view pattern) {
  constexpr std::size_t longest = 20'000;
  if (pattern.size() > longest) return std::nullopt;
  std::string text;
  std::vector<std::size_t> open;  // Where each open bracket begins in `text`.
  std::size_t last_item = 0;
  while (!pattern.empty()) {
    const char letter = pattern.front();
    pattern.remove_prefix(1);
    if (letter == '(' || letter == '[') {
      open.push_back(last_item = text.size());
    } else if (letter == ')' || letter == ']') {
      if (open.empty()) return std::nullopt;
      last_item = open.back();
      open.pop_back();
    } else if (letter == '*') {
      pattern = trimmed(pattern);
      std::size_t times = 0;
      const auto [end, error] = std::from_chars(pattern.data(), pattern.data() + pattern.size(), times);
      const std::string item = text.substr(last_item);
      if (error != std::errc{} || times > longest || last_item + times * item.size() > longest)
        return std::nullopt;
      pattern.remove_prefix(end - pattern.data());
      text.erase(last_item);
      while (times-- > 0 && !item.empty()) text += item;
    } else if (!contains(std::string_view(", +\\"), letter)) {
      last_item = text.size();
      text += letter;
    }
  }
  return open.empty() ? std::optional(text) : std::nullopt;
}

}  // namespace clustersim
