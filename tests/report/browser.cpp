#include "tests/report/browser.hpp"

#include <array>
#include <functional>

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "models/units/lists.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim::testing {
namespace {

using nlohmann::json;

/// One browser for all the tests of a process. It speaks JSON on its descriptors 3 and 4, and exits when they
/// close.
class Chromium {
 public:
  static Chromium& shared() {
    static Chromium browser;
    return browser;
  }

  Chromium(const Chromium&) = delete;
  ~Chromium() {
    close(socket_);
    waitpid(process_, nullptr, 0);
  }

  /// Sends a command, and gives its result. `on_event` gets what comes before that.
  json call(json command, const std::function<void(const json&)>& on_event = {}) {
    command["id"] = ++last_id_;
    const std::string text = command.dump() + '\0';
    if (send(socket_, text.data(), text.size(), MSG_NOSIGNAL) != std::ssize(text)) fail();
    for (;;) {
      const json message = receive();
      if (message.value("id", 0) == last_id_) {
        if (message.contains("error")) FAIL(command["method"] << ": " << message["error"]);
        return message["result"];
      }
      if (on_event) on_event(message);
    }
  }

  /// Closes the tab before it, and gives the new one's session.
  std::string new_tab() {
    if (!tab_.empty()) call({{"method", "Target.closeTarget"}, {"params", {{"targetId", tab_}}}});
    tab_ = call({{"method", "Target.createTarget"}, {"params", {{"url", "about:blank"}}}})["targetId"];
    return call({{"method", "Target.attachToTarget"},
                 {"params", {{"targetId", tab_}, {"flatten", true}}}})["sessionId"];
  }

 private:
  Chromium() {
    std::array<int, 2> ends{};
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
    socket_ = ends[0];
    const timeval patience{.tv_sec = 120};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int descriptor : {3, 4}) posix_spawn_file_actions_adddup2(&actions, ends[1], descriptor);
    const std::string log = scratch_.write("log", "");
    for (const int descriptor : {1, 2})
      posix_spawn_file_actions_addopen(&actions, descriptor, log.c_str(), O_WRONLY | O_APPEND, 0);
    std::vector<std::string> words{"chromium",
                                   "--headless",
                                   "--no-sandbox",
                                   "--disable-gpu",
                                   "--disable-dev-shm-usage",
                                   "--disable-background-networking",
                                   "--disable-component-update",
                                   "--host-resolver-rules=MAP * ~NOTFOUND",
                                   "--remote-debugging-pipe",
                                   "--user-data-dir=" + scratch_.path("profile"),
                                   "about:blank"};
    std::vector<char*> argv = mapped(words, [](std::string& word) { return word.data(); });
    argv.push_back(nullptr);
    const int error = posix_spawnp(&process_, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error != 0) fail();
  }

  json receive() {
    while (unread_.find('\0') == std::string::npos) {
      std::array<char, 65536> bytes{};
      const ssize_t count = recv(socket_, bytes.data(), bytes.size(), 0);
      if (count <= 0) fail();
      unread_.append(bytes.data(), count);
    }
    const std::size_t end = unread_.find('\0');
    json message = json::parse(unread_.substr(0, end));
    unread_.erase(0, end + 1);
    return message;
  }

  void fail() const {
    FAIL("Chromium does not answer. ./dev test installs it.\n" << read_text_file(scratch_.path("log")));
  }

  Scratch scratch_;
  pid_t process_ = 0;
  int socket_ = -1;
  int last_id_ = 0;
  std::string unread_;
  std::string tab_;
};

}  // namespace

Tab::Tab(const std::string& html, Screen screen) : session_(Chromium::shared().new_tab()) {
  for (const char* domain : {"Runtime.enable", "Log.enable"}) call(domain);
  call("Emulation.setDeviceMetricsOverride",
       {{"width", screen.width}, {"height", 800}, {"deviceScaleFactor", 1}, {"mobile", false}});
  call("Emulation.setFocusEmulationEnabled", {{"enabled", true}});
  const json theme{{"name", "prefers-color-scheme"}, {"value", screen.dark ? "dark" : "light"}};
  call("Emulation.setEmulatedMedia", {{"features", json::array({theme})}});
  call("Page.navigate", {{"url", "file://" + scratch_.write("report.html", html)}});
  evaluate(
      "document.readyState === 'complete' || new Promise(done => addEventListener('load', () => done()))");
  evaluate(read_text_file(project_file("tests/report/probe.js")));
}

json Tab::call(const std::string& method, const json& parameters) {
  const auto note_complaint = [&](const json& event) {
    const std::array complaints{"Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"};
    if (event.value("sessionId", "") == session_ &&
        std::ranges::count(complaints, event.value("method", "")) > 0)
      console_.push_back(event["params"].dump());
  };
  return Chromium::shared().call({{"method", method}, {"params", parameters}, {"sessionId", session_}},
                                 note_complaint);
}

json Tab::evaluate(const std::string& expression) {
  const json answer =
      call("Runtime.evaluate", {{"expression", expression}, {"awaitPromise", true}, {"returnByValue", true}});
  if (answer.contains("exceptionDetails")) FAIL(answer["exceptionDetails"]);
  return answer["result"].value("value", json());
}

void Tab::move_mouse(double x, double y) {
  call("Input.dispatchMouseEvent", {{"type", "mouseMoved"}, {"x", x}, {"y", y}});
  evaluate("painted()");
}

void Tab::press(const std::string& key) {
  for (const char* type : {"keyDown", "keyUp"})
    call("Input.dispatchKeyEvent", {{"type", type}, {"key", key}, {"code", key}});
  evaluate("painted()");
}

Visit open_in_browser(const std::string& html, int width) {
  Tab tab(html, {width});
  json seen = tab.evaluate("pageSeen()");
  for (std::size_t index = 0; index < seen["charts"].size(); ++index) {
    json& chart = seen["charts"][index];
    const std::string figure = fmt::format("document.querySelectorAll('figure')[{}]", index);
    const json point = tab.evaluate(fmt::format("pointOnMark({})", figure));
    tab.move_mouse(point[0], point[1]);
    chart["hover"] = tab.evaluate(fmt::format("tipText({})", figure));
    chart["marks_under_mouse"] = tab.evaluate(fmt::format("marksSeen({})", figure));
    tab.move_mouse(0, 0);
    tab.evaluate(figure + ".querySelector('.plot').focus()");
    tab.press("End");
    chart["by_key"] = tab.evaluate("keyboardSeen()");
  }
  return {seen, tab.console()};
}

nlohmann::json read_report(const std::string& html, int width) {
  const Visit visit = open_in_browser(html, width);
  CHECK(nlohmann::json(visit.console).dump() == "[]");
  CHECK(visit.seen["requests"].dump() == "[]");
  CHECK(visit.seen["images"] == 0);
  CHECK(visit.seen["overflows"] == false);
  CHECK(visit.seen["hidden_cells"].dump() == "[]");
  for (const nlohmann::json& chart : visit.seen["charts"]) {
    INFO(chart["about"]);
    CHECK_FALSE(chart["marks"].empty());
    CHECK_FALSE(chart["texts"].empty());
    CHECK(chart["unknown_colours"].dump() == "[]");
    CHECK(chart["garbled"] == false);
    CHECK(chart["marks_under_mouse"] == chart["marks"]);
    CHECK(chart["table"].size() > 1);
    for (const json& words : {chart["hover"], chart["by_key"]["tip"], chart["by_key"]["spoken"]}) {
      CHECK_THAT(words.get<std::string>(),
                 Catch::Matches(".*[0-9].*") && !Catch::Matches(".*(NaN|undefined).*"));
    }
    CHECK(chart["by_key"]["framed"] == true);
  }
  return visit.seen;
}

}  // namespace clustersim::testing
