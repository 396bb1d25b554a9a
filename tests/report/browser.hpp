#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "tests/support/cli.hpp"

namespace clustersim::testing {

struct Screen {
  int width = 1200;
  bool dark = false;
};

/// A page in headless Chromium, in which no name resolves. Its input comes from the DevTools protocol, so the
/// page cannot tell it from a person's. The functions of probe.js are loaded. One may be open at a time.
class Tab {
 public:
  explicit Tab(const std::string& html, Screen screen = {});

  /// The value of a JavaScript expression, or of its promise.
  nlohmann::json evaluate(const std::string& expression);
  // Each returns once the page has drawn the result.
  void move_mouse(double x, double y);
  /// Such as "Tab" or "ArrowRight".
  void press(const std::string& key);
  /// Errors, and whatever the page's policy kept it from fetching.
  [[nodiscard]] const std::vector<std::string>& console() const { return console_; }

 private:
  nlohmann::json call(const std::string& method, const nlohmann::json& parameters = nlohmann::json::object());

  Scratch scratch_;
  std::string session_;
  std::vector<std::string> console_;
};

struct Visit {
  nlohmann::json seen;  // See probe.js.
  std::vector<std::string> console;
};

/// Opens a page, and points at each chart.
Visit open_in_browser(const std::string& html, int width = 1200);

/// The same, for a report that has to be sound: a silent console, no request, every table in view, and every
/// chart drawn, unchanged under the mouse, and given a table and a keyboard route.
nlohmann::json read_report(const std::string& html, int width = 1200);

}  // namespace clustersim::testing
