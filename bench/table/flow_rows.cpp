#include "bench/table/table.hpp"

namespace clustersim::bench {
namespace {

class FlowRows {
 public:
  FlowRows(Table& table, const std::filesystem::path& folder) : table_(table), folder_(folder) {}

  Row& alone(const std::string& name, const Words& workload) {
    return table_.add(name, run("engine_flows", workload));
  }

  Row& beside_simgrid(const std::string& name, const Words& workload) {
    Row& row = alone(name, workload);
    if (!std::filesystem::exists(folder_ / "simgrid_flows")) return row;
    row.reference = run("simgrid_flows", workload);
    row.difference = largest_difference(finishes_of("engine_flows"), finishes_of("simgrid_flows"));
    return row;
  }

  void race(const std::string& name, const Words& workload, double times_faster) {
    Row& row = beside_simgrid(name, workload);
    if (!row.reference) return;
    row.at_least(row.reference->cpu / row.ours.cpu, times_faster, "{:.0f}x faster")
        .at_most(row.ours.memory / row.reference->memory, 0.25, "{:.2f} of the memory");
  }

 private:
  [[nodiscard]] std::filesystem::path finishes_of(const std::string& program) const {
    return folder_ / (program + ".finishes");
  }
  [[nodiscard]] Cost run(const std::string& program, Words words) const {
    words.insert(words.begin(), folder_ / program);
    return measure(words, finishes_of(program));
  }

  Table& table_;
  const std::filesystem::path& folder_;
};

}  // namespace

// The cases that run alone would take SimGrid minutes or hours.
void add_flow_rows(Table& table, const std::filesystem::path& folder, bool with_slowest) {
  FlowRows rows(table, folder);
  rows.race("ring all-reduce, 1,024 ranks", {"ring", "1024"}, 20);
  rows.race("100,000 random flows, load 0.1", {"random", "100000", "0.1"}, 40);
  rows.race("10,000 random flows, load 0.3", {"random", "10000", "0.3"}, 200);
  rows.race("10,000 random flows, load 0.5", {"random", "10000", "0.5"}, 500);
  rows.alone("20,000 random flows, load 0.9", {"random", "20000", "0.9"});
  if (with_slowest) rows.alone("  100,000", {"random", "100000", "0.9"});
  const Cost few = rows.beside_simgrid("1,024 unequal flows on one link", {"one-link", "1024"}).ours;
  const Cost more = rows.alone("  10,240", {"one-link", "10240"}).grows_at_most(20, few).ours;
  rows.alone("  102,400", {"one-link", "102400"}).grows_at_most(20, more);
  const Cost incast = rows.beside_simgrid("1,024 flows from 1,023 hosts to one", {"incast", "1024"}).ours;
  rows.alone("  10,240", {"incast", "10240"}).grows_at_most(20, incast);
  rows.beside_simgrid("uneven all-to-all, 64 ranks", {"all-to-all", "64"});
  rows.alone("  128 ranks", {"all-to-all", "128"});
}

}  // namespace clustersim::bench
