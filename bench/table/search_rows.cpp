#include "bench/table/table.hpp"

namespace clustersim::bench {
namespace {

constexpr const char* llama_scenario = "scenarios/llama3-405b.json";

class SearchRows {
 public:
  SearchRows(Table& table, const std::filesystem::path& program, const std::filesystem::path& released)
      : table_(table), program_(program), released_(released) {}

  Row& alone(const std::string& name, const Words& words) {
    return table_.add(name, cost_of(program_, words));
  }

  /// The goal is a share of the released program's CPU time.
  Row& beside_release(const std::string& name, const Words& words, double goal) {
    Row& row = alone(name, words);
    if (released_.empty()) return row;
    row.reference = cost_of(released_, words);
    return row.at_most(row.ours.cpu / row.reference->cpu, goal, "{:.2f} of the time");
  }

 private:
  static Cost cost_of(const std::filesystem::path& program, Words words) {
    if (words.front() != "init") words.insert(words.end(), {"--threads", "1"});
    words.insert(words.begin(), program);
    return measure(words);
  }

  Table& table_;
  const std::filesystem::path& program_;
  const std::filesystem::path& released_;
};

Words init_of(const char* model, const char* gpus) {
  return {"init", "--model", model, "--gpu", "h100-sxm", "--gpus", gpus};
}

}  // namespace

void add_search_rows(Table& table, const std::filesystem::path& program,
                     const std::filesystem::path& released) {
  constexpr Bytes most_memory{150e6};
  SearchRows rows(table, program, released);
  rows.beside_release("init, DeepSeek-V3 on 2,048 GPUs", init_of("deepseek-v3", "2048"), 0.2)
      .under(most_memory);
  rows.beside_release("advise, one degraded NIC", {"advise", "scenarios/network/bad-optic.json"}, 0.2)
      .under(most_memory);
  rows.beside_release("advise, Llama 3 405B", {"advise", llama_scenario}, 0.2).under(most_memory);
  rows.beside_release("optimize, Llama 3 405B", {"optimize", llama_scenario}, 0.2).under(most_memory);
  rows.beside_release("run, Llama 3 405B", {"run", llama_scenario}, 1.25);
  rows.alone("init, Llama 3 70B on 512 GPUs", init_of("llama3-70b", "512")).under(milliseconds(60));
  rows.alone("init, DeepSeek-V3 on 16 racks",
             {"init", "--model", "deepseek-v3", "--gpu", "gb200", "--racks", "16"});
  rows.alone("advise, racks of 72", {"advise", "scenarios/network/racks-72.json"});
  rows.alone("optimize, DeepSeek-V3", {"optimize", "scenarios/experts/deepseek-v3.json"});
}

}  // namespace clustersim::bench
