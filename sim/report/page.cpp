#include "sim/report/page.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include <boost/algorithm/string/replace.hpp>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"

namespace clustersim {
namespace {

std::string one_line(std::string text) {
  boost::replace_all(text, "\n", "; ");
  return text;
}

bool is_alphanumeric(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

/// A `$` is escaped because GitHub reads two of them as mathematics. An `_` inside a word means nothing.
std::string markdown(const std::string& raw) {
  const std::string text = printable(one_line(raw));
  std::string safe;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const bool inside_word = at > 0 && is_alphanumeric(text[at - 1]) && is_alphanumeric(text[at + 1]);
    const bool starts_block =
        at == 0 && text.size() > 1 && text[1] == ' ' && (letter == '-' || letter == '+');
    if (letter == '<' || letter == '>' || letter == '&') {
      safe += letter == '&' ? "&amp;" : letter == '<' ? "&lt;" : "&gt;";
      continue;
    }
    if (std::string_view("\\`*[]|~$#@").find(letter) != std::string_view::npos ||
        (letter == '_' && !inside_word) || starts_block)
      safe += '\\';
    safe += letter;
  }
  return safe;
}

std::string markdown_table(const Section& section) {
  std::string text;
  for (const TableRow& row : section.table) {
    const bool is_heading = text.empty();
    for (std::size_t at = 0; at < section.alignment.size(); ++at)
      text += fmt::format("| {} ", at < row.size() ? markdown(row[at]) : "");
    text += "|\n";
    if (!is_heading) continue;
    for (const char side : section.alignment) text += side == 'r' ? "| ---: " : "| --- ";
    text += "|\n";
  }
  return text;
}

std::string markdown_code(const std::string& code) {
  std::string fence = "```";
  while (code.find(fence) != code.npos) fence += '`';
  return fmt::format("{0}\n{1}{2}{0}\n", fence, code, code.ends_with('\n') ? "" : "\n");
}

}  // namespace

std::string page_text(const Page& page, Terminal terminal) {
  std::string verdict = wrapped(one_line(page.verdict));
  verdict.pop_back();
  std::string text = terminal.bold(verdict) + '\n';
  for (const Section& section : page.sections) {
    if (section.empty()) continue;
    text += '\n';
    if (!section.heading.empty()) text += terminal.bold(printable(section.heading)) + '\n';
    std::vector<TableRow> table = section.table;
    for (TableRow& row : table) std::ranges::transform(row, row.begin(), one_line);
    text += terminal.table(table, section.alignment);
    if (!table.empty() && !section.notes.empty()) text += '\n';
    for (const std::string& note : section.notes) text += wrapped(one_line(note), "  - ");
    for (std::size_t at = 0; at < section.steps.size(); ++at) {
      text += wrapped(one_line(section.steps[at].text), fmt::format("{:>3}. ", at + 1));
      if (!section.steps[at].code.empty())
        text += fmt::format("     {}\n", terminal.dim(printable(section.steps[at].code)));
    }
    for (std::string_view code = section.code; !code.empty();) {
      const std::string_view line = code.substr(0, code.find('\n'));
      text += fmt::format("  {}\n", printable(line));
      code.remove_prefix(std::min(code.size(), line.size() + 1));
    }
  }
  return text;
}

std::string page_markdown(const Page& page) {
  std::string text = fmt::format("**{}**\n", markdown(page.verdict));
  for (const Section& section : page.sections) {
    if (section.empty()) continue;
    // Markdown is read inside HTML only after a blank line.
    if (section.folded)
      text += fmt::format("\n<details><summary>\n\n{}\n\n</summary>\n", markdown(section.heading));
    if (!section.folded && !section.heading.empty())
      text += fmt::format("\n### {}\n", markdown(section.heading));
    if (!section.table.empty()) text += '\n' + markdown_table(section);
    if (!section.notes.empty()) text += '\n';
    for (const std::string& note : section.notes) text += fmt::format("- {}\n", markdown(note));
    for (std::size_t at = 0; at < section.steps.size(); ++at) {
      text += fmt::format("\n{}. {}\n", at + 1, markdown(section.steps[at].text));
      if (!section.steps[at].code.empty()) text += '\n' + markdown_code(printable(section.steps[at].code));
    }
    if (!section.code.empty()) text += '\n' + markdown_code(section.code);
    if (section.folded) text += "\n</details>\n";
  }
  return text;
}

std::string shell_word(std::string_view text) {
  const auto plain = [](char letter) {
    return is_alphanumeric(letter) || std::string_view("_-./=:,+").find(letter) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  return fmt::format("'{}'", boost::replace_all_copy(std::string(text), "'", R"('\'')"));
}

std::string set_flags(const std::vector<std::string>& sets) {
  return joined_by(mapped(sets, [](const std::string& set) { return "--set " + shell_word(set); }), " ");
}

std::string counted(std::size_t count, std::string_view thing) {
  return fmt::format("{} {}{}", with_commas(static_cast<double>(count)), thing, count == 1 ? "" : "s");
}

std::string relative_change(double before, double after) {
  return before == 0 ? "-" : fmt::format("{:+.1f}%", (after - before) / std::abs(before) * 100);
}

}  // namespace clustersim
