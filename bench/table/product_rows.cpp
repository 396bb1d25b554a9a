#include <thread>

#include <fmt/format.h>

#include "bench/table/table.hpp"

namespace clustersim::bench {
namespace {

constexpr const char* llama = "scenarios/llama3-405b.json";

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Words with(const Words& sets) {
  Words words;
  for (const std::string& set : sets) words.insert(words.end(), {"--set", set});
  return words;
}

/// The batch grows with the cluster, so that each GPU's work stays the same.
Words step_on(int gpus) {
  return Words{"run", llama} +
         with({fmt::format("cluster.nodes={}", gpus / 8), fmt::format("job.global_batch={}", gpus / 8),
               R"(job.target={"steps": 1})", "job.checkpoint=null", "job.data=null", "reliability=null"});
}

Words run_of(int days) {
  return Words{"run", llama} + with({fmt::format(R"(job.target={{"duration": "{} d"}})", days)});
}

Words sweep_of(int points, const std::string& path, const std::string& unit) {
  std::string values;
  for (int point = 0; point < points; ++point)
    values += fmt::format("{}{} {}", point ? "," : "", 200 + point, unit);
  return {"sweep", llama, "--vary", path + "=" + values};
}

class ProductRows {
 public:
  ProductRows(Table& table, const std::filesystem::path& program) : table_(table), program_(program) {}

  void steps() {
    const Cost usual =
        add("Llama 3 405B, a step on 16,384 GPUs", step_on(16'384)).under(milliseconds(20)).ours;
    add("  163,840", step_on(163'840)).grows_at_most(3, usual);
    const Cost tenth = add("  104,832", step_on(104'832)).ours;
    add("  1,048,576", step_on(1'048'576)).under(Seconds{2}).under(gibibytes(1)).grows_at_most(3, tenth);
    add("  1,048,576 with ECMP", step_on(1'048'576) + with({"cluster.fabric.routing=ecmp"}));
    // Fewer replicas leave each GPU more optimizer state, so some activations have to go.
    const Words unfolded = with({"job.recompute=selective"}) + Words{"--exact"};
    const Cost exact = add("  1,024 with --exact", step_on(1024) + unfolded).under(Seconds{3}).ours;
    add("  10,240 with --exact", step_on(10'240) + unfolded).grows_at_most(20, exact);
  }

  void runs() {
    add("Llama 3 405B, the whole run", {"run", llama}).under(milliseconds(200)).under(mebibytes(100));
    const Cost year = add("  365 days", run_of(365)).ours;
    Row& decade = add("  3,650 days", run_of(3650)).grows_at_most(12, year);
    decade.at_most(decade.ours.memory / year.memory, 1.05, "{:.2f}x the memory");
    add("a petabyte read ten times", {"run", "scenarios/storage/petabyte.json"}).under(Seconds{1});
    add("RL, rounds of 8,192 responses on 512 GPUs", {"run", "scenarios/post-training/rl-co-located.json"})
        .under(milliseconds(200));
    const auto queue_of = [](int jobs) {
      return Words{"run", "scenarios/cluster/busy.json"} +
             with({"arrivals.until=null", fmt::format("arrivals.count={}", jobs)});
    };
    const Cost some = add("a queue of 10,000 jobs", queue_of(10'000)).ours;
    add("  100,000", queue_of(100'000)).grows_at_most(12, some);
  }

  void studies() {
    const auto networks = [](int points) { return sweep_of(points, "cluster.node.nics.bandwidth", "Gb/s"); };
    const Cost few = add("sweep of its NICs, 10 points", networks(10)).ours;
    add("  100 points", networks(100)).grows_at_most(12, few);
    add("sweep of its restart time, 100 points", sweep_of(100, "reliability.restart_time", "s"));
    on_two_cores("sweep of its NICs, 40 points", networks(40));
    on_two_cores("500 replicas", {"run", llama, "--replicas", "500"});
  }

 private:
  [[nodiscard]] Cost cost_of(const Words& words, const std::string& threads) const {
    return measure(Words{program_} + words + Words{"--format", "json", "--threads", threads});
  }
  Row& add(const std::string& name, const Words& words) { return table_.add(name, cost_of(words, "1")); }

  void on_two_cores(const std::string& name, const Words& words) {
    if (std::thread::hardware_concurrency() < 2) return;
    const Cost one = cost_of(words, "1");
    Row& row = table_.add(name + " on two cores", cost_of(words, "2"));
    row.at_least(one.wall / row.ours.wall, 1.8, "{:.2f}x one core's pace");
  }

  Table& table_;
  const std::filesystem::path& program_;
};

}  // namespace

void add_product_rows(Table& table, const std::filesystem::path& program) {
  ProductRows rows(table, program);
  rows.steps();
  rows.runs();
  rows.studies();
}

}  // namespace clustersim::bench
