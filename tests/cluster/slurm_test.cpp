// Slurm's backfill, and the replay of its logs.

#include <algorithm>
#include <numeric>
#include <random>

#include "tests/cluster/cluster_support.hpp"
#include "tests/support/cli.hpp"
#include "tests/support/expect_error.hpp"

namespace clustersim::testing {
namespace {

Scenario sacct_replay(const std::string& log, const Sets& sets = {}) {
  const Scratch folder;
  return parse_scenario(R"({"cluster": {"nodes": 10, "node": "oci-h100"}})",
                        Sets{"trace.file=" + folder.write("jobs.txt", log)} + sets);
}

struct Booking {
  int nodes = 1;
  int submit = 0;
  int duration = 1;
  int priority = 0;
};

/// Each job in the order of the queue takes the first seconds that those ahead of it leave free.
Times starts_by_hand(const std::vector<Booking>& jobs, int nodes) {
  std::vector<std::size_t> queue(jobs.size());
  std::iota(queue.begin(), queue.end(), 0);
  std::ranges::stable_sort(queue, {}, [&](std::size_t job) { return -jobs[job].priority; });
  std::vector<int> free(10'000, nodes);
  Times starts(jobs.size());
  for (const std::size_t index : queue) {
    const Booking& job = jobs[index];
    auto start = free.begin() + job.submit;
    while (*std::min_element(start, start + job.duration) < job.nodes) ++start;
    std::for_each(start, start + job.duration, [&](int& left) { left -= job.nodes; });
    starts[index] = static_cast<double>(start - free.begin());
  }
  return starts;
}

}  // namespace

TEST_CASE("a sacct replay protects every waiting job, and EASY only the first", "[cluster]") {
  const std::string log =
      "JobID|Submit|ElapsedRaw|TimelimitRaw|NNodes\n"
      "1|2026-01-01T00:00:00|3600|60|6\n2|2026-01-01T00:00:01|3600|60|8\n"
      "3|2026-01-01T00:00:02|3600|60|10\n4|2026-01-01T00:00:03|36000|600|2\n";
  const Times as_slurm{0, 3600, 7200, 10800};
  CHECK(starts_of(simulate(sacct_replay(log))) == as_slurm);
  CHECK(starts_of(simulate(sacct_replay(log, {"scheduler.placement=naive"}))) == as_slurm);
  CHECK(starts_of(simulate(sacct_replay(log, {"scheduler.backfill_policy=easy"}))) ==
        Times{0, 3600, 36003, 3});
}

TEST_CASE("under Slurm's backfill, no job delays one that is ahead of it", "[cluster]") {
  std::mt19937 random(18);  // NOLINT(cert-msc*): the cases must repeat.
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  int easy_differs = 0;
  for (int round = 0; round < 60; ++round) {
    // A later job of a higher priority may rightly undo a plan, so they differ in time or in priority.
    const bool all_at_once = round % 2 == 0;
    std::vector<Booking> jobs;
    std::vector<std::string> texts;
    for (int submit = 0; jobs.size() < 25; submit += all_at_once ? 0 : below(20)) {
      const Booking& job =
          jobs.emplace_back(Booking{1 + below(12), submit, 1 + below(100), all_at_once ? below(5) : 0});
      texts.push_back(fixed(std::to_string(jobs.size()), job.nodes, job.submit, job.duration,
                            fmt::format(R"("priority": {})", job.priority)));
    }
    CAPTURE(round);
    const Times expected = starts_by_hand(jobs, 12);
    CHECK(starts_of(shared_result(12, list_of(texts), {"scheduler.backfill_policy=slurm"})) == expected);
    easy_differs += starts_of(shared_result(12, list_of(texts))) != expected;
  }
  CHECK(easy_differs > 0);
}

TEST_CASE("sacct's numbers are read as pandas writes them, or refused", "[cluster]") {
  const std::string head = "JobID|Submit|ElapsedRaw|TimelimitRaw|NNodes\n";
  const auto jobs =
      sacct_replay(head + "1001.0|1000|7200.0|240.0|2.0\n1002.0|2000|1800.0|60.0|1.0\n").shared.traced;
  REQUIRE(jobs.size() == 2);
  CHECK(jobs[0].name == "1001");
  CHECK(jobs[0].duration->si == 7200);
  CHECK(jobs[0].nodes == 2);
  // After its job, and with no limit, it is that job's first step.
  CHECK(sacct_replay(head + "1001|1000|7200|240|2\n1001.0|1000|7000||2\n").shared.traced.size() == 1);
  CHECK_THAT(refusal_of([&] { sacct_replay(head + "1001|1000|7.200|240|2\n"); }),
             Catch::Contains("jobs.txt:2") && Catch::Contains("7.200"));
}

}  // namespace clustersim::testing
