#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "sim/import/shell/expansion.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

// Values are whole doubles, exact up to 2^53. NaN stands for one that cannot be known.
constexpr double largest_exact = 0x1p53;
constexpr int deepest_expression = 64;

struct Operator {
  std::string_view symbol;
  int precedence;
  double (*apply)(double, double);
};

constexpr double truth(bool holds) { return holds ? 1 : 0; }

// clang-format off
constexpr auto operators = std::to_array<Operator>({  // Longer symbols first.
    {"||", 1, [](double a, double b) { return truth(a != 0 || b != 0); }},
    {"&&", 2, [](double a, double b) { return truth(a != 0 && b != 0); }},
    {"==", 3, [](double a, double b) { return truth(a == b); }},
    {"!=", 3, [](double a, double b) { return truth(a != b); }},
    {"<=", 4, [](double a, double b) { return truth(a <= b); }},
    {">=", 4, [](double a, double b) { return truth(a >= b); }},
    {"<<", 5, [](double a, double b) { return a * std::exp2(b); }},
    {">>", 5, [](double a, double b) { return std::floor(a / std::exp2(b)); }},
    {"**", 8, [](double a, double b) { return std::pow(a, b); }},
    {"<", 4, [](double a, double b) { return truth(a < b); }},
    {">", 4, [](double a, double b) { return truth(a > b); }},
    {"+", 6, [](double a, double b) { return a + b; }},
    {"-", 6, [](double a, double b) { return a - b; }},
    {"*", 7, [](double a, double b) { return a * b; }},
    {"/", 7, [](double a, double b) { return b == 0 ? NAN : (a - std::fmod(a, b)) / b; }},
    {"%", 7, [](double a, double b) { return std::fmod(a, b); }}});
// clang-format on

class Evaluator {
 public:
  Evaluator(std::string_view text, const NameValue& value_of) : rest_(text), value_of_(value_of) {}

  std::optional<std::int64_t> value() {
    const double found = conditional(0);
    const bool known = trimmed(rest_).empty() && !std::isnan(found);
    return known ? std::optional(static_cast<std::int64_t>(found)) : std::nullopt;
  }

 private:
  bool accept(std::string_view symbol) {
    rest_ = trimmed(rest_);
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  double conditional(int depth) {
    const double condition = binary(1, depth);
    if (std::isnan(condition) || !accept("?")) return condition;
    const double first = conditional(depth + 1);
    if (!accept(":")) return NAN;
    const double second = conditional(depth + 1);
    return condition != 0 ? first : second;
  }

  double binary(int precedence, int depth) {
    double left = operand(depth);
    while (!std::isnan(left)) {
      rest_ = trimmed(rest_);
      const auto found = std::ranges::find_if(
          operators, [&](const Operator& each) { return rest_.starts_with(each.symbol); });
      if (found == operators.end() || found->precedence < precedence) break;
      accept(found->symbol);
      const double right = binary(found->precedence + (found->symbol == "**" ? 0 : 1), depth + 1);
      left = std::isnan(right) ? right : found->apply(left, right);
      if (std::abs(left) >= largest_exact || left != std::trunc(left)) return NAN;
    }
    return left;
  }

  double operand(int depth) {
    if (depth > deepest_expression || accept("--") || accept("++")) return NAN;
    if (accept("-")) return -operand(depth + 1);
    if (accept("+")) return operand(depth + 1);
    if (accept("!")) {
      const double inner = operand(depth + 1);
      return std::isnan(inner) ? inner : truth(inner == 0);
    }
    if (accept("(")) {
      const double inner = conditional(depth + 1);
      return accept(")") ? inner : NAN;
    }
    const auto end =
        std::ranges::find_if(rest_, [](unsigned char c) { return !std::isalnum(c) && c != '_'; });
    const std::string word(rest_.begin(), end);
    rest_.remove_prefix(word.size());
    if (word.empty()) return NAN;
    std::int64_t number = 0;
    if (std::isdigit(word.front())) {
      const char* last = word.data() + word.size();
      const auto [stop, error] = std::from_chars(word.data(), last, number, word.front() == '0' ? 8 : 10);
      if (error != std::errc{} || stop != last) return NAN;
    } else if (const auto named = value_of_(word)) {
      number = *named;
    } else {
      return NAN;
    }
    return std::abs(static_cast<double>(number)) < largest_exact ? static_cast<double>(number) : NAN;
  }

  std::string_view rest_;
  const NameValue& value_of_;
};

}  // namespace

std::optional<std::int64_t> evaluate_arithmetic(std::string_view text, const NameValue& value_of) {
  return Evaluator(text, value_of).value();
}

}  // namespace clustersim
