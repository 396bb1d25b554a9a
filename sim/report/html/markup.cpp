#include "sim/report/html/markup.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/html/page_assets.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_table_rows = 300;
constexpr std::size_t long_verdict = 100;
constexpr std::size_t wordy_cell = 24;
constexpr std::size_t most_columns_on_a_phone = 3;

/// A long field's path may break after a dot, so that a table fits a phone.
std::string cell_markup(const std::string& text) {
  std::string markup = Html(text).markup();
  if (text.find(' ') == text.npos && text.size() > 10 && std::isalpha(static_cast<unsigned char>(text[0])))
    boost::replace_all(markup, ".", ".<wbr>");
  return markup;
}

/// On a narrow screen, each cell of a wide table shows its column's heading from `data-label`.
Html body_cell(const std::string& text, char alignment, const std::string& label) {
  const char* style = alignment == 'r' ? " class=r" : text.size() > wordy_cell ? " class=wordy" : "";
  const std::string labelled = label.empty() ? "" : fmt::format(R"( data-label="{}")", Html(label).markup());
  return Html::trusted(fmt::format("<td{}{}>{}</td>", style, labelled, cell_markup(text)));
}

Html footer(const PageAssets& assets) {
  const Html made = tag("p", fmt::format("Simulated by clustersim {}.", assets.tool_version));
  if (assets.chart_library.empty())
    return tag(
        "footer",
        joined({made, tag("p", "It was built without ECharts, so this report has tables but no charts.")}));
  return tag("footer",
             joined({made, tag("details", joined({tag("summary", "Charts by Apache ECharts: licence"),
                                                  html_code(assets.chart_licence)}))}));
}

}  // namespace

Html::Html(const std::string& text) {
  for (const char letter : printable(text)) {
    switch (letter) {
      case '&': markup_ += "&amp;"; break;
      case '<': markup_ += "&lt;"; break;
      case '>': markup_ += "&gt;"; break;
      case '"': markup_ += "&quot;"; break;
      default: markup_ += letter;
    }
  }
}

Html Html::trusted(std::string markup) {
  Html html;
  html.markup_ = std::move(markup);
  return html;
}

Html joined(std::initializer_list<Html> parts) { return summed(parts); }

Html tag(std::string_view opening, const Html& content) {
  if (content.empty()) return {};
  return Html::trusted(
      fmt::format("<{}>{}</{}>", opening, content.markup(), opening.substr(0, opening.find(' '))));
}

Html html_table(const std::vector<TableRow>& rows, std::string_view alignment,
                const std::vector<std::string_view>& row_classes) {
  if (rows.size() < 2) return {};
  const auto text_at = [&](std::size_t row, std::size_t column) {
    return column < rows[row].size() ? rows[row][column] : "";
  };
  const bool wide = alignment.size() > most_columns_on_a_phone;
  Html head;
  for (std::size_t column = 0; column < alignment.size(); ++column) {
    head += Html::trusted(fmt::format("<th{}>{}</th>", alignment[column] == 'r' ? " class=r" : "",
                                      cell_markup(text_at(0, column))));
  }
  Html body;
  for (std::size_t row = 1; row < std::min(rows.size(), most_table_rows + 1); ++row) {
    Html cells;
    for (std::size_t column = 0; column < alignment.size(); ++column)
      cells += body_cell(text_at(row, column), alignment[column], wide ? text_at(0, column) : "");
    body += tag(row <= row_classes.size() ? fmt::format("tr class={}", row_classes[row - 1]) : "tr", cells);
  }
  Html table = tag("div class=scrolls", tag(wide ? "table class=wide" : "table",
                                            joined({tag("thead", tag("tr", head)), tag("tbody", body)})));
  if (rows.size() > most_table_rows + 1) {
    table += tag("p class=caption",
                 fmt::format("Only the first {} of {} rows are shown. --format json has them all.",
                             most_table_rows, with_commas(static_cast<double>(rows.size() - 1))));
  }
  return table;
}

Html html_facts(const std::vector<Fact>& facts) {
  Html items;
  for (const Fact& fact : facts) items += joined({tag("dt", fact.label + " "), tag("dd", fact.text)});
  return tag("dl", items);
}

Html html_list(const std::vector<std::string>& items) {
  return tag("ul", summed(items, [](const std::string& item) { return tag("li", item); }));
}

Html html_code(std::string_view code) {
  Html lines;
  while (!code.empty()) {
    const std::string_view line = code.substr(0, code.find('\n'));
    std::vector<std::string> cells;
    boost::split(cells, line.substr(0, line.size() - line.ends_with('\r')), boost::is_any_of("\t"));
    lines += Html::trusted(
        joined_by(mapped(cells, [](const std::string& cell) { return Html(cell).markup(); }), "\t") + '\n');
    code.remove_prefix(std::min(code.size(), line.size() + 1));
  }
  return tag("pre", lines);
}

Html folded(const Html& summary, const Html& content) {
  return content.empty() ? Html{} : tag("details class=printed", joined({tag("summary", summary), content}));
}

Html panel(const Html& heading, const Html& caption, const Html& content) {
  if (content.empty()) return {};
  return joined({tag("section", joined({tag("h2", heading), tag("p class=caption", caption), content})),
                 Html::trusted("\n")});
}

Html section_content(const Section& section) {
  Html steps;
  for (const ActionItem& step : section.steps) steps += tag("li", joined({step.text, html_code(step.code)}));
  const Html content = joined({html_table(section.table, section.alignment), html_list(section.notes),
                               tag("ol", steps), html_code(section.code)});
  return section.folded ? folded("Show", content) : content;
}

std::string html_document(const HtmlPage& document) {
  const PageAssets assets = page_assets();
  const std::string title = document.name.empty()
                                ? "clustersim " + document.command
                                : fmt::format("{} · clustersim {}", document.name, document.command);
  Html header = tag("p class=kicker", title);
  header += tag(fmt::format(R"(h1 class="{} {}")", document.alarming ? "alarm" : "",
                            document.verdict.size() > long_verdict ? "long" : ""),
                document.verdict);
  for (const std::string& line : document.lead) header += tag("p", line);
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
{}
<style>
{}</style>
</head>
<body>
{}
<script>{}</script>
<script>
{}</script>
</body>
</html>
)",
                     tag("title", title).markup(), assets.style,
                     tag("main", joined({tag("header", header), document.body, footer(assets)})).markup(),
                     assets.chart_library, assets.script);
}

std::string capitalised(std::string_view text) {
  std::string words(text);
  if (!words.empty()) words[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(words[0])));
  return words;
}

}  // namespace clustersim
