#include "sim/import/shell/unknown_values.hpp"

#include <algorithm>

namespace clustersim {
namespace {

constexpr char opens_unknown = '\1';
constexpr char opens_unset = '\2';
constexpr char closes = '\3';
constexpr char space = '\4';
constexpr std::string_view opens_either = "\1\2";

std::string mark(char opens, std::string_view reason) {
  std::string text = without_marks(reason).substr(0, 200);
  // Neither word splitting nor `eval` may find anything to act on.
  for (char& letter : text) {
    if (std::string_view(" \t\n'\"`\\;&|<>()$#={}").find(letter) != std::string_view::npos) letter = space;
  }
  return opens + text + closes;
}

std::string without(std::string_view text, std::string_view opens) {
  std::string kept;
  bool inside = false;
  for (const char letter : text) {
    inside = inside || opens.find(letter) != opens.npos;
    if (!inside) kept += letter;
    inside = inside && letter != closes;
  }
  return kept;
}

}  // namespace

std::string unknown_mark(std::string_view reason) { return mark(opens_unknown, reason); }
std::string unset_mark(std::string_view reason) { return mark(opens_unset, reason); }

std::optional<std::string> doubt_in(std::string_view text) {
  const std::size_t start = text.find_first_of(opens_either);
  if (start == text.npos) return std::nullopt;
  std::string reason(text.substr(start + 1, text.find(closes, start) - start - 1));
  std::ranges::replace(reason, space, ' ');
  return reason;
}

std::string without_marks(std::string_view text) { return without(text, opens_either); }
std::string without_unset_marks(std::string_view text) { return without(text, {&opens_unset, 1}); }

std::string unmarkable(std::string text) {
  std::erase_if(text, [](char letter) { return letter >= opens_unknown && letter <= space; });
  return text;
}

}  // namespace clustersim
