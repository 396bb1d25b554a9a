#include <cctype>

#include "sim/import/readers.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

/// The length of a tag such as `[1,0]<stdout>:`, `[rank0]:`, `12:` or `2025-03-01T10:20:30Z`.
std::size_t tag_length(std::string_view line) {
  const std::string_view word = line.substr(0, line.find_first_of(" \t#"));
  if (word.size() > 19 && word[4] == '-' && word[10] == 'T') return word.size();
  const std::size_t close = word.starts_with('[') ? word.find(']') : 0;
  const std::size_t colon = close == word.npos ? close : word.find(':', close);
  return colon != word.npos && (close > 0 || colon + 1 == word.size()) ? colon + 1 : 0;
}

}  // namespace

std::string log_message(std::string_view line) {
  constexpr std::size_t longest = 4096;
  line = line.substr(0, longest);
  std::string plain;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] != '\x1b') {
      plain += line[at];
      continue;
    }
    while (at < line.size() && !std::isalpha(static_cast<unsigned char>(line[at]))) ++at;
  }
  std::string_view message = trimmed(plain);
  while (tag_length(message) > 0 && !message.starts_with("step:"))
    message = trimmed(message.substr(tag_length(message)));
  return std::string(message);
}

}  // namespace clustersim
