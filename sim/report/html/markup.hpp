#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "sim/report/page.hpp"

namespace clustersim {

/// A piece of a page. Any string that turns into one is escaped, so users' text stays text.
class Html {
 public:
  Html() = default;
  Html(const std::string& text);
  Html(const char* text) : Html(std::string(text)) {}
  static Html trusted(std::string markup);

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  [[nodiscard]] bool empty() const { return markup_.empty(); }
  [[nodiscard]] const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

Html joined(std::initializer_list<Html> parts);
/// `opening` is the tag's name and attributes, and never a user's. Nothing comes of an empty `content`.
Html tag(std::string_view opening, const Html& content);

/// The first row is the heading. `alignment` has an `l` or an `r` for each column. `row_classes` are
/// never a user's, and count from the first row under the heading.
Html html_table(const std::vector<TableRow>& rows, std::string_view alignment,
                const std::vector<std::string_view>& row_classes = {});
Html html_facts(const std::vector<Fact>& facts);
Html html_list(const std::vector<std::string>& items);
/// Keeps lines and tabs, so that a copy of it is the same file or command.
Html html_code(std::string_view code);
/// Behind its summary on a screen, and open on paper.
Html folded(const Html& summary, const Html& content);
/// A card with a heading. Nothing comes of an empty `content`.
Html panel(const Html& heading, const Html& caption, const Html& content);
/// What a study's text report has under a heading.
Html section_content(const Section& section);

struct HtmlPage {
  std::string command;
  std::string name;
  std::string verdict;
  bool alarming = false;
  std::vector<std::string> lead;
  Html body;
};

/// One file that needs no other, and is not allowed to fetch any.
std::string html_document(const HtmlPage& document);

std::string capitalised(std::string_view text);

}  // namespace clustersim
