#include "sim/cli/progress.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <set>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include "sim/api/api.hpp"
#include "tests/study/study_support.hpp"

using namespace clustersim;
using namespace clustersim::testing;
using Catch::Contains;

namespace {

/// What a command tells its context, by the things that it counts.
class ToldProgress {
 public:
  api::Context context(int replicas = 1) {
    const auto keep = [this](const std::string& things, std::size_t done, std::size_t all) {
      const std::scoped_lock lock(mutex_);
      counts[things].push_back(done);
      totals[things].insert(all);
    };
    return {.options = {.replicas = replicas}, .progress = keep};
  }

  /// The count takes that many values or more, all within one total.
  void check_moves(const std::string& things, std::size_t values) {
    CAPTURE(things);
    REQUIRE(totals[things].size() == 1);
    CHECK(std::set(counts[things].begin(), counts[things].end()).size() >= values);
    CHECK(std::ranges::max(counts[things]) <= *totals[things].begin());
  }

  std::map<std::string, std::vector<std::size_t>> counts;
  std::map<std::string, std::set<std::size_t>> totals;

 private:
  std::mutex mutex_;
};

/// Makes stderr a pseudo-terminal while it lives.
class StderrTerminal {
 public:
  StderrTerminal() : screen_(posix_openpt(O_RDWR | O_NOCTTY)), before_(dup(STDERR_FILENO)) {
    if (screen_ < 0 || grantpt(screen_) != 0 || unlockpt(screen_) != 0)
      throw std::runtime_error("cannot open a pseudo-terminal");
    const int terminal = open(ptsname(screen_), O_WRONLY | O_NOCTTY);
    dup2(terminal, STDERR_FILENO);
    close(terminal);
  }
  StderrTerminal(const StderrTerminal&) = delete;
  ~StderrTerminal() {
    dup2(before_, STDERR_FILENO);
    close(before_);
    close(screen_);
  }

  /// What is written up to the end of `wanted`; or all of it, if the terminal falls silent or drones on.
  std::string read_until(const std::string& wanted) {
    constexpr int stuck_ms = 60'000;
    constexpr std::size_t longest = 10'000;
    std::string text;
    pollfd waiting{screen_, POLLIN, 0};
    for (char letter = 0; !text.ends_with(wanted) && text.size() < longest &&
                          poll(&waiting, 1, stuck_ms) > 0 && read(screen_, &letter, 1) == 1;)
      text += letter;
    return text;
  }

 private:
  int screen_;
  int before_;
};

}  // namespace

TEST_CASE("a single run counts its steps, its hours or its jobs", "[progress]") {
  const Scratch scratch;
  const std::string job = scratch.write("job.json", fed_job);
  const std::string checkpoints = R"(job.checkpoint={"to": "shared", "every": "10 min"})";
  ToldProgress told;
  api::Context context = told.context();
  context.options.shortcuts.skip = false;
  api::run({job, {.sets = {checkpoints}}}, context);
  told.check_moves("steps", 50);
  CHECK(told.totals["steps"] == std::set<std::size_t>{36000});

  api::run({job, {.sets = {checkpoints, "job.target.steps=null", "job.target.duration=10 h"}}}, context);
  told.check_moves("simulated hours", 10);

  std::string log;
  for (int index = 1; index <= 5000; ++index)
    log += fmt::format("{} {} -1 100 1 -1 -1 1 200 -1 1 1 1 -1 1 -1 -1 -1\n", index, index * 60);
  scratch.write("jobs.swf", log);
  const std::string replay =
      R"({"cluster": {"nodes": 4, "node": "dgx-h100"},
    "trace": {"file": "jobs.swf", "gpus_per_processor": 8}})";
  api::run({scratch.write("replay.json", replay)}, context);
  told.check_moves("jobs", 1000);
  CHECK(told.counts["jobs"].size() <= 1001);
  CHECK(told.counts["jobs"].back() == 5000);
}

TEST_CASE("replicas are counted from the start, and nothing else is beside them", "[progress]") {
  ToldProgress told;
  api::run({project_file("scenarios/balanced.json")}, told.context(5));
  told.check_moves("replicas", 6);
  CHECK(told.counts.size() == 1);
}

TEST_CASE("calibrate counts through its fit, and diagnose through its causes", "[progress]") {
  const Scratch scratch;
  const std::string job = scratch.write("job.json", tiny_transformer);
  const double step = number_at(run_json(tiny_transformer), "/step/time_s");
  const std::string rows = scratch.write(
      "rows.csv",
      fmt::format("global_batch,step_time_s\n16,{}\n32,{}\n64,{}\n", 1.4 * step, 2.8 * step, 5.6 * step));
  ToldProgress fitting;
  api::calibrate({{rows}, job}, fitting.context());
  fitting.check_moves("derivatives", 100);
  CHECK(std::ranges::is_sorted(fitting.counts["derivatives"]));
  CHECK(fitting.counts["derivatives"].back() == *fitting.totals["derivatives"].begin());
  fitting.check_moves("possible causes", 5);

  ToldProgress diagnosing;
  api::diagnose({{job}, {rows}}, diagnosing.context());
  diagnosing.check_moves("rows", 3);
  diagnosing.check_moves("possible causes", 5);
}

TEST_CASE("on a terminal the line moves with no count, shows one, and makes way for a note", "[progress]") {
  std::array<std::string, 5> seen;
  {
    StderrTerminal terminal;
    {
      ProgressBar bar("sweep", false);
      seen[0] = terminal.read_until(" s");
      seen[1] = terminal.read_until(" s");
      bar.show("points", 500, 2000);
      seen[2] = terminal.read_until("points");
      bar.print("a note");
      seen[3] = terminal.read_until("a note");
      terminal.read_until("points");
    }
    std::fputs("the end", stderr);
    seen[4] = terminal.read_until("the end");
  }
  CHECK_THAT(seen[0], Contains("sweep: "));
  CHECK(seen[1] != seen[0]);
  CHECK_THAT(seen[2], Contains("[#####               ] 500 of 2,000 points"));
  CHECK_THAT(seen[3], Catch::EndsWith("\r\x1b[Kclustersim: a note"));
  CHECK_THAT(seen[4], Catch::EndsWith("\r\x1b[Kthe end"));
}

TEST_CASE("off a terminal, long work writes nothing to stderr", "[progress]") {
  const Finished finished = study({"sweep", "scenarios/balanced.json", "--vary", "prices.gpu_hour=1..200"});
  CHECK(finished.exit_code == 0);
  CHECK(finished.err.empty());
}
