#include "sim/api/campaign_table.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/api/job_flags.hpp"
#include "sim/scenario/text/csv_table.hpp"
#include "sim/scenario/text/json_text.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim::api {
namespace {

constexpr std::size_t most_campaigns = 1000;

void add_flags(const CsvRow& row, const std::string& column, JobFlags& job) {
  const Json words = parse_json(row.text(column), column);
  if (!words.is_array() || words.size() % 2 != 0 || !std::ranges::all_of(words, &Json::is_string))
    throw InputError(column,
                     R"(expected init's flags and their values as a JSON list, like ["--gpus", "64"])");
  for (std::size_t at = 0; at < words.size(); at += 2) {
    const std::string name = words[at];
    const auto flag = std::ranges::find(job_flags(), name, &JobFlag::name);
    if (name == "--set") {
      job.sets.push_back(words[at + 1]);
    } else if (flag != job_flags().end()) {
      job.*flag->member = words[at + 1].get<std::string>();
    } else {
      throw InputError(column, R"("{:.80}" is not a flag of init)", name);
    }
  }
}

double amount_in(const CsvTable& table, const CsvRow& row, const char* column) {
  const double amount = table.number(row, column).value_or(0);
  if (amount < 1e-6 || amount > 1e15) throw InputError(column, "give a number from 1e-6 to 1e15");
  return amount;
}

void add_campaigns(const CsvTable& table, const CsvRow& row, const ScenarioMaker& make_scenario,
                   std::vector<Campaign>& all) {
  constexpr const char* rate = "steady_tokens_per_s_per_gpu";
  for (const char* column : {"source", "buyer"}) {
    if (!row.has(column)) throw InputError(column, "is missing; fill it in");
  }
  JobFlags job;
  if (table.choice(row, "hours_kind", {"busy", "calendar", "unknown"}) == 0U) job.sets = {"operations=null"};
  for (const char* column : {"buyer", "described"}) {
    if (!row.has(column)) continue;
    add_flags(row, column, job);
    all.push_back({row.has("id") ? row.text("id") : fmt::format("line {}", row.line), row.text("source"),
                   make_scenario(job), hours(amount_in(table, row, "gpu_hours"))});
    if (all.back().scenario.job->model.emulated()) throw InputError(column, "give a transformer");
  }
  if (row.has(rate)) all.back().steady_tokens_per_s = amount_in(table, row, rate);
}

}  // namespace

bool is_campaign_table(const std::string& text) {
  const std::string start = folded_name(std::string_view(text).substr(0, 1 << 12));
  return start.find("gpuhours") != start.npos && start.find("buyer") != start.npos;
}

std::vector<Campaign> parse_campaigns(const std::string& text, const std::string& path,
                                      const ScenarioMaker& make_scenario) {
  const CsvTable table = parse_csv(text, shown_path(path), {"gpu_hours", "buyer"});
  if (table.rows.empty() || table.rows.size() > most_campaigns)
    refuse_file(table.file, "has {} runs; give from 1 to {}", table.rows.size(), most_campaigns);
  std::vector<Campaign> all;
  for (const CsvRow& row : table.rows) {
    try {
      add_campaigns(table, row, make_scenario, all);
    } catch (const InputError& error) {
      const Problem& first = error.problems.front();
      throw InputError(
          {first.file.starts_with(table.file) ? first : table.problem(row, first.path, first.message)});
    } catch (const Infeasible& error) {
      throw InputError({table.problem(row, "buyer", error.what())});
    }
  }
  return all;
}

}  // namespace clustersim::api
