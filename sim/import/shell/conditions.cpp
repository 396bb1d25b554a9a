#include <algorithm>
#include <vector>

#include <fnmatch.h>

#include "sim/import/shell/expansion.hpp"
#include "sim/import/shell/unknown_values.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_operands = 100;

std::optional<bool> comparison(const std::string& left, const std::string& symbol, const std::string& right,
                               bool patterns) {
  if (symbol == "=" || symbol == "==" || symbol == "!=") {
    const bool same = patterns ? fnmatch(right.c_str(), left.c_str(), 0) == 0 : left == right;
    return same == (symbol != "!=");
  }
  const auto a = plain_number(left);
  const auto b = plain_number(right);
  if (!a || !b) return std::nullopt;
  if (symbol == "-eq" || symbol == "-ne") return (*a == *b) == (symbol == "-eq");
  if (symbol == "-lt" || symbol == "-ge") return (*a < *b) == (symbol == "-lt");
  if (symbol == "-gt" || symbol == "-le") return (*a > *b) == (symbol == "-gt");
  return std::nullopt;
}

std::optional<bool> primary(std::span<const std::string> operands, bool patterns) {
  std::vector<std::string> words;
  for (const std::string& operand : operands) {
    if (doubt_in(words.emplace_back(without_unset_marks(operand)))) return std::nullopt;
  }
  if (words.size() < 2) return !words.empty() && !words[0].empty();
  if (words.size() == 3) return comparison(words[0], words[1], words[2], patterns);
  if (words.size() == 2 && (words[0] == "-z" || words[0] == "-n"))
    return words[1].empty() == (words[0] == "-z");
  return std::nullopt;
}

}  // namespace

std::optional<bool> shell_test(std::span<const std::string> operands, bool patterns) {
  if (operands.size() > most_operands || contains(operands, "(")) return std::nullopt;
  for (const bool is_or : {true, false}) {
    const auto joins = [&](const std::string& word) {
      return is_or ? word == "||" || word == "-o" : word == "&&" || word == "-a";
    };
    const auto joint = std::ranges::find_if(operands, joins);
    if (joint == operands.end() || joint == operands.begin()) continue;
    const auto left = shell_test({operands.begin(), joint}, patterns);
    const auto right = shell_test({joint + 1, operands.end()}, patterns);
    if (left == is_or || right == is_or) return is_or;
    return left && right ? std::optional(!is_or) : std::nullopt;
  }
  if (operands.size() < 2 || operands.front() != "!") return primary(operands, patterns);
  const auto inner = shell_test(operands.subspan(1), patterns);
  return inner ? std::optional(!*inner) : std::nullopt;
}

}  // namespace clustersim
