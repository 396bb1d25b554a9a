#include <algorithm>
#include <cmath>
#include <map>
#include <regex>

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <catch2/catch.hpp>

#include "models/units/quantity_text.hpp"
#include "tests/report/browser.hpp"
#include "tests/report/scenarios.hpp"
#include "tests/support/cli.hpp"

namespace clustersim::testing {
namespace {

using nlohmann::json;

constexpr int phone = 390;

const std::regex whisker_note(R"((.+) \((.+) to (.+)\))");

/// Reads a figure as a person would, and holds it to half of its last digit.
void check_reads_as(const std::string& text, double value) {
  static const std::map<std::string, double> units{{"", 1},     {"%", 0.01},     {"M", 1e6},     {"B", 1e9},
                                                   {"T", 1e12}, {"ms", 1e-3},    {"s", 1},       {"min", 60},
                                                   {"h", 3600}, {"days", 86400}, {"GiB", 0x1p30}};
  static const std::regex figure(R"(\$?(\d+(?:\.(\d+))?) ?(\S*))");
  CAPTURE(text, value);
  const std::string plain = boost::erase_all_copy(text, ",");
  std::smatch parts;
  REQUIRE(std::regex_match(plain, parts, figure));
  const double unit = units.at(parts[3]);
  const double last_digit = std::pow(10.0, -static_cast<double>(parts[2].length()));
  CHECK(std::abs(std::stod(parts[1]) - value / unit) <= 0.501 * last_digit);
}

struct Report {
  json result;
  json seen;

  [[nodiscard]] json chart(const std::string& about) const {
    const json& charts = seen["charts"];
    const auto found =
        std::find_if(charts.begin(), charts.end(), [&](const json& one) { return one["about"] == about; });
    CAPTURE(about);
    REQUIRE(found != charts.end());
    return *found;
  }

  /// What is drawn beside a bar.
  [[nodiscard]] std::string note(const std::string& about, const std::string& label) const {
    const Words texts = chart(about)["texts"];
    const auto found = std::ranges::find(texts, label);
    CAPTURE(about, label);
    REQUIRE(texts.end() - found >= 2);
    return found[1];
  }

  [[nodiscard]] Words row(const std::string& first) const {
    for (const json& cells : seen["rows"]) {
      if (cells[0] == first) return cells;
    }
    FAIL("no row starts with " << first);
    return {};
  }

  void check_has(const Words& headings) const {
    CHECK_THAT(seen["headings"].get<Words>(), Catch::Contains(headings));
  }
};

/// Runs a command for JSON and for HTML, and holds every marked figure of the page against the JSON.
Report report_of(Words command, const std::string& input, int width = 1200, int exit_code = 0) {
  command.insert(command.end(), {"--format", "json"});
  const Finished data = cli(command, input);
  command.back() = "html";
  const Finished page = cli(command, input);
  INFO(page.err);
  REQUIRE(page.exit_code == exit_code);
  Report report{data.json(), read_report(page.out, width)};
  CHECK(report.seen["figures"].size() >= 4);
  for (const json& figure : report.seen["figures"]) {
    const std::string path = figure[0];
    CAPTURE(path);
    check_reads_as(figure[1],
                   report.result.at(json::json_pointer("/" + boost::replace_all_copy(path, ".", "/"))));
  }
  if (report.result.contains("verdict")) CHECK(report.seen["verdict"] == report.result["verdict"]);
  return report;
}

/// Of a column of times in a table, in seconds.
double column_mean(const json& table, const std::string& heading) {
  const auto column = std::find(table[0].begin(), table[0].end(), heading) - table[0].begin();
  double sum = 0;
  for (std::size_t row = 1; row < table.size(); ++row)
    sum += parse<Seconds>(table[row].at(column).get<std::string>()).si;
  return sum / static_cast<double>(table.size() - 1);
}

double width_of(const json& chart, const std::string& colour) {
  double width = 0;
  for (const json& mark : chart["marks"]) {
    if (mark["fill"] == "var(--" + colour + ")") width = std::max(width, mark["width"].get<double>());
  }
  return width;
}

}  // namespace

TEST_CASE("a run's report draws every part, with the figures of its JSON", "[html]") {
  const Report report = report_of({"run", "-", "--replicas", "12"}, eventful_run);
  const json& run = report.result["run"];
  const json& cost = report.result["cost"];
  report.check_has({"Where the time and the money go", "The cluster", "One healthy step", "The run over time",
                    "When it finishes", "Memory", "The bill", "Power and energy", "Assumptions",
                    "To reproduce it"});
  for (const std::string y :
       {"Steps completed", "Mean step time", "Checkpoints so far", "Failures so far", "Byte hit rate"})
    CHECK(report.chart(y + " against Time")["kind"] == "plot");
  CHECK(report.chart("Replicas against Time to finish")["marks"].size() > 2);

  const std::string waterfall = "Share of peak FLOPs";
  const double peak_width = width_of(report.chart(waterfall), "faint");
  for (const auto& [key, label] :
       std::map<std::string, std::string>{{"pipeline_bubble", "Pipeline bubble"},
                                          {"checkpoint", "Checkpointing"},
                                          {"lost_work", "Work lost to failures"}}) {
    const std::string note = report.note(waterfall, label);
    const double share = run["breakdown_s"][key].get<double>() / run["wall_time_s"].get<double>();
    check_reads_as(note.substr(0, note.find(' ')), share);
    check_reads_as(note.substr(note.find('$')), cost["by_cause"][key]);
    CHECK(width_of(report.chart(waterfall), key) == Approx(share * peak_width).margin(0.2));
  }
  CHECK(width_of(report.chart(waterfall), "compute") ==
        Approx(run["mfu"].get<double>() * peak_width).margin(0.2));
  check_reads_as(report.note("Cost", "Spares"), cost["breakdown"]["spares"]);
  check_reads_as(report.note("Cost", "Total"), cost["total"]);
  check_reads_as(report.note("Memory of one GPU", "Stage 3"),
                 report.result["step"]["memory"]["stages"][3]["total_bytes"]);
  const std::string nvlink = report.row("NVLink")[2];
  check_reads_as(nvlink.substr(0, nvlink.find(' ')),
                 report.result["step"]["fabric"]["links"]["nvlink"]["mean_utilization"]);

  const Words forecast = report.row("Forecast, P10 to P90");
  std::smatch range;
  REQUIRE(std::regex_match(forecast[1], range, whisker_note));
  for (const auto& [part, key] : {std::pair(1, "p50"), {2, "p10"}, {3, "p90"}})
    check_reads_as(range[part], report.result["forecast"]["wall_time_s"][key]);

  const Words code = report.seen["code"];
  CHECK(code[0] == "clustersim run scenario.json --seed 1 --replicas 12\n");
  CHECK(run_json(code[1], {}, {"--replicas", "12"})["run"] == run);
}

TEST_CASE("the timeline keeps waits out of Forward and Backward", "[html]") {
  // With one replica, all GPUs of a stage are alike, so the mean of the rows is the result's breakdown.
  const json step = run_json(eventful_run, {"cluster.nodes=1"})["step"]["breakdown_s"];
  Tab tab(cli({"run", "-", "--set", "cluster.nodes=1", "--format", "html"}, eventful_run).out);
  const json timeline = tab.evaluate("chartSeen(document.querySelector('figure[aria-label^=Each]'))");
  const auto mean_of = [&](const std::string& heading) { return column_mean(timeline["table"], heading); };
  CHECK(mean_of("Forward") + mean_of("Backward") == Approx(step["compute"].get<double>()).epsilon(0.005));
  CHECK(mean_of("Waiting for the slowest GPU") == Approx(step["imbalance"].get<double>()).epsilon(0.005));
  CHECK(mean_of("Kernel slowdown") == Approx(step["slowdown"].get<double>()).epsilon(0.005));
  CHECK(width_of(timeline, "imbalance") > 0);
}

TEST_CASE("a report on a phone has the same charts, and needs neither a model nor a price", "[html]") {
  const Report report = report_of({"run", "-", "--set", "prices=null"}, emulated_run, phone);
  CHECK_THAT(report.seen["text"].get<std::string>(), Catch::Contains("Unknown") && !Catch::Contains("$"));
  const json& run = report.result["run"];
  check_reads_as(report.note("Share of the GPUs' time", "Waiting for data"),
                 run["breakdown_s"]["data_wait"].get<double>() / run["wall_time_s"].get<double>());
  CHECK(width_of(report.chart("The parts of the cluster"), "full4") > 0);
}

TEST_CASE("a job that does not fit still gets its report, and says so first", "[html]") {
  const Finished page = cli({"run", "-", "--format", "html", "--set", "job.micro_batch=8", "--set",
                             "job.sequence_length=65536", "--set", "job.target.steps=10"},
                            eventful_run);
  CHECK(page.exit_code == 3);
  CHECK_THAT(page.out, Catch::Contains("<h1 class=\"alarm \">It does not fit"));
  CHECK(page.out.find("<h2>Memory") < page.out.find("<h2>Where the time"));
}

TEST_CASE("a shared cluster's report has its jobs and its idle nodes", "[html]") {
  const Report report = report_of({"run", "-"}, two_jobs, phone);
  // Of 12 node-hours, the jobs hold 8; a node-hour is $24.
  CHECK(report.note("Share of the GPUs' time", "Idle nodes") == "33.3% · $96.00");
  const json schedule = report.chart("Time");
  CHECK(width_of(schedule, "queued") == Approx(width_of(schedule, "series4")).margin(0.2));
  CHECK(report.chart("Nodes against Time")["kind"] == "plot");
}

TEST_CASE("a comparison sets designs side by side, with the inputs that differ", "[html]") {
  const Scratch scratch;
  const std::string slow = scratch.write("slow.json", emulated_run);
  const std::string fast = scratch.write(
      "fast.json", R"({"extends": "slow.json", "storage": {"disk": {"read_bandwidth": "40 GB/s"}}})");
  const Report report = report_of({"compare", slow, fast}, "", phone);
  CHECK(report.row("storage.disk.read_bandwidth") ==
        Words{"storage.disk.read_bandwidth", "40 GB/s", "10 GB/s"});
  const json& results = report.result["results"];
  check_reads_as(report.row("Wall time")[1], results[1]["run"]["wall_time_s"]);
  check_reads_as(report.row("Wall time")[2], results[0]["run"]["wall_time_s"]);
  check_reads_as(report.note("Total cost", "emulated"), results[0]["cost"]["total"]);
  CHECK(width_of(report.chart("Wall time"), "data_wait") > 0);
  CHECK(report.row("2").back() == "waiting for data");
}

TEST_CASE("a sweep draws curves, and over two axes a heat map", "[html]") {
  const Report report =
      report_of({"sweep", "-", "--vary", "storage.disk.read_bandwidth=2 GB/s,4 GB/s,8 GB/s,16 GB/s,32 GB/s",
                 "--vary", "cluster.nodes=2,4"},
                emulated_run, phone);
  CHECK_THAT(report.seen["text"].get<std::string>(),
             Catch::Contains("waiting for data") && !Catch::Contains("data_wait"));
  const std::string curves = "Wall time against storage.disk.read_bandwidth (log scale)";
  CHECK_THAT(report.chart(curves)["texts"].get<Words>(), Catch::Contains(Words{"2 GB/s", "32 GB/s"}));
  const json heat_map = report.chart("Total cost by storage.disk.read_bandwidth and cluster.nodes");
  Words cells = heat_map["texts"];
  std::erase_if(cells, [](const std::string& text) { return !text.starts_with('$'); });
  const json& points = report.result["points"];
  REQUIRE(cells.size() == points.size() + 2);  // And the ends of the scale.
  for (std::size_t point = 0; point < points.size(); ++point) {
    check_reads_as(cells[point], points[point]["value"]);
    check_reads_as(
        boost::erase_all_copy(heat_map["table"][1 + point % 2][1 + point / 2].get<std::string>(), " (best)"),
        points[point]["value"]);
    check_reads_as(report.chart(curves)["table"][1 + point / 2][1 + point % 2],
                   points[point]["result"]["run"]["wall_time_s"]);
  }
}

TEST_CASE("advice draws its savings and what the answer hangs on", "[html]") {
  const Report report = report_of({"advise", "-"}, emulated_run);
  const json& best = report.result["changes"][0];
  check_reads_as(report.note("Saving", "1. " + best["summary"].get<std::string>()), best["saves_dollars"]);
  CHECK_THAT(report.note("Change in cost", "prices.gpu_hour"), Catch::Equals("-20.0% / +20.0%"));
}

TEST_CASE("a chart's edge cuts no label", "[html]") {
  const std::string page = cli({"advise", "scenarios/compute-heavy.json", "--format", "html"}).out;
  Tab tab(page);
  REQUIRE(tab.evaluate("document.querySelectorAll('figure svg text').length") > 0);
  CHECK(tab.evaluate("clippedLabels()").dump() == "[]");
}

TEST_CASE("an optimum is drawn on its Pareto front", "[html]") {
  const Report report =
      report_of({"optimize", "-", "--deadline", "5 h", "--vary",
                 "storage.disk.read_bandwidth=5 GB/s,10 GB/s,20 GB/s", "--vary", "cluster.nodes=2,4"},
                emulated_run, phone);
  const json front = report.chart("Total cost against Wall time");
  CHECK_THAT(front["texts"].get<Words>(),
             Catch::Contains(Words{"Deadline", "Wall time (h)", "Total cost ($)"}));
  const auto beaten = std::count_if(front["marks"].begin(), front["marks"].end(),
                                    [](const json& mark) { return mark["fill"] == "var(--faint)"; });
  CHECK(static_cast<std::size_t>(beaten) == report.result["designs"].size() - report.result["pareto"].size());
}

TEST_CASE("a comparison gives the ends of each whisker", "[html]") {
  const Scratch scratch;
  const std::string first = scratch.write("first.json", eventful_run);
  const std::string second =
      scratch.write("second.json", R"({"extends": "first.json", "prices": {"gpu_hour": 6}})");
  const Report report = report_of({"compare", first, second, "--set", "reliability=null"}, "");
  const json& result = report.result["results"][0];
  const double cost = result["cost"]["total"];
  const double band = result["step"]["error_band"];
  const std::string note = report.note("Total cost", "eventful");
  std::smatch range;
  REQUIRE(std::regex_match(note, range, whisker_note));
  check_reads_as(range[2], cost * (1 - band));
  check_reads_as(range[3], cost * (1 + band));
}

TEST_CASE("an audit's failed rules come first, in words, and look unlike the rest", "[html]") {
  const std::string page = cli({"audit", "-", "--format", "html"}, eventful_run).out;
  const json result = cli({"audit", "-", "--format", "json"}, eventful_run).json();
  const json seen = read_report(page, phone);
  CHECK(seen["verdict"] == result["verdict"]);
  std::size_t failed = 0;
  for (const json& rule : result["rules"]) {
    if (rule["status"] != "fail") continue;
    const json& row = seen["rows"][++failed];
    CHECK(row[0] == "FAIL");
    CHECK_THAT(row[1].get<std::string>(), Catch::StartsWith(rule["rule"]));
    CHECK(row[2] == rule["found_text"]);
  }
  REQUIRE(failed > 0);
  const json grounds = Tab(page).evaluate(
      "[...document.querySelectorAll('tbody tr')].map(row => getComputedStyle(row).backgroundColor)");
  CHECK(static_cast<std::size_t>(std::count(grounds.begin(), grounds.end(), grounds[0])) == failed);
}

TEST_CASE("the keys reach a chart, and walk its items", "[html]") {
  Tab tab(cli({"run", "-", "--format", "html"}, eventful_run).out);
  const auto after = [&](const std::string& key) {
    tab.press(key);
    const json seen = tab.evaluate("keyboardSeen()");
    CHECK(seen["framed"] == true);
    CHECK(boost::erase_all_copy(seen["spoken"].get<std::string>(), ". ") == seen["tip"].get<std::string>());
    return seen["spoken"].get<std::string>();
  };
  tab.press("Tab");
  CHECK_THAT(tab.evaluate("keyboardSeen().name").get<std::string>(), Catch::StartsWith("Time to finish."));
  CHECK_THAT(after("ArrowDown"), Catch::StartsWith("Forecast, P10 to P90. "));
  CHECK_THAT(after("ArrowDown"), Catch::StartsWith("Step-time error"));
  CHECK_THAT(after("ArrowUp"), Catch::StartsWith("Forecast"));
  tab.press("Escape");
  CHECK(tab.evaluate("keyboardSeen().tip").get<std::string>().empty());

  tab.evaluate("document.querySelector('[aria-label^=Each] .plot').focus()");
  tab.evaluate(
      "echarts.getInstanceByDom(document.activeElement).dispatchAction({type: 'dataZoom', end: 10})");
  const std::string first = after("Home");
  CHECK_THAT(first, Catch::StartsWith("Stage 0, at "));
  CHECK(after("ArrowRight") != first);
  CHECK(after("ArrowLeft") == first);
  CHECK_THAT(after("ArrowDown"), Catch::StartsWith("Stage 1, at "));
  CHECK_THAT(after("End"), Catch::StartsWith("Stage 3, at "));
  CHECK(tab.evaluate("echarts.getInstanceByDom(document.activeElement).getOption().dataZoom[0].end") > 99);
  CHECK(tab.console().empty());
}

TEST_CASE("a figure that is added later can be drawn, and drawn again", "[html]") {
  const std::string page = cli({"run", "-", "--format", "html"}, emulated_run).out;
  const std::size_t start = page.find("<main>") + 6;
  const std::size_t end = page.find("</main>");
  Tab tab(page.substr(0, start) + page.substr(end));
  tab.evaluate("document.querySelector('main').innerHTML = " + json(page.substr(start, end - start)).dump());
  tab.evaluate(
      "const figure = document.querySelector('figure'); draw(figure); figure.querySelector('.plot').focus()");
  tab.evaluate("draw(figure)");
  tab.press("End");
  CHECK_THAT(tab.evaluate("keyboardSeen().tip").get<std::string>(), Catch::StartsWith("Compute"));
  CHECK(tab.evaluate("figure.querySelectorAll('svg').length") == 1);
  CHECK(tab.evaluate("figure.nextElementSibling.open") == false);
  CHECK(tab.console().empty());
}

TEST_CASE("marks and text have enough contrast in both themes", "[html]") {
  const Words command =
      GENERATE(Words{"run"}, Words{"audit"},
               Words{"sweep", "--vary", "prices.gpu_hour=1..8", "--vary", "cluster.spares=0,1"});
  Words words{command[0], "-", "--format", "html"};
  words.insert(words.end(), command.begin() + 1, command.end());
  const std::string page = cli(words, eventful_run).out;
  for (const bool dark : {false, true}) {
    CAPTURE(command, dark);
    CHECK(Tab(page, {.dark = dark}).evaluate("lowContrasts()").dump() == "[]");
  }
}

TEST_CASE("an assumption gives its value, in every format", "[html]") {
  const Words run{
      "run",
      "-",
      "--set",
      "prices=oci-h100",
      "--set",
      "prices.gpu_hour=2.5",
      "--set",
      R"(assumed={"cluster.nodes": "a guess.", "cluster.node.gpus": "usual.", "job.target": "short."})"};
  const Words wanted{"cluster.nodes = 4: a guess.", "cluster.node.gpus = 8: usual.",
                     "job.target = (steps 10000): short.", "Prices: $2.50 per GPU-hour."};
  for (const std::string format : {"text", "json", "html"}) {
    Words command = run;
    command.insert(command.end(), {"--format", format});
    const std::string out = cli(command, emulated_run).out;
    const std::string text =
        format == "html" ? Tab(out).evaluate("document.body.innerText").get<std::string>() : out;
    for (const std::string& line : wanted) CHECK_THAT(text, Catch::Contains(line));
  }
}

TEST_CASE("the browser check sees a script's error, and the page's policy stops a request", "[html]") {
  const std::string page = cli({"run", "-", "--format", "html"}, emulated_run).out;
  const Visit visit = open_in_browser(page + "<img src=missing.png><script>no_such_function()</script>");
  CHECK_THAT(json(visit.console).dump(), Catch::Contains("no_such_function is not defined") &&
                                             Catch::Contains("Content Security Policy"));
  CHECK(visit.seen["images"] == 1);
}

TEST_CASE("the report of a run on 16,384 GPUs is under 3 MB", "[html]") {
  const Finished page = cli({"run", "scenarios/llama3-405b.json", "--format", "html"});
  REQUIRE(page.exit_code == 0);
  CHECK_THAT(page.out, Catch::Contains("16,384 GPUs") && Catch::Contains(R"("kind":"timeline")"));
  CHECK(page.out.size() < 3'000'000);
}

}  // namespace clustersim::testing
