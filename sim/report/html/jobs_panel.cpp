#include <algorithm>

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "sim/report/html/panels.hpp"
#include "sim/report/result_parts.hpp"
#include "sim/report/trace/trace_report.hpp"
#include "sim/simulation/shared_result.hpp"

namespace clustersim {
namespace {

Html schedule_chart(const SharedResult& shared) {
  BarChart chart{{"Time", ChartUnit::seconds}};
  const std::size_t count = std::min(shared.jobs.size(), most_designs_drawn);
  for (std::size_t index = 0; index < count; ++index) {
    const JobRecord& job = shared.jobs[index];
    BarRow row{
        .label = job.name, .note = counted(job.nodes, "node"), .detail = capitalised(name_of(job.state))};
    for (const JobPhase& phase : phases_of(shared, index)) {
      row.bars.push_back({phase.start.si, phase.end.si,
                          phase.queued ? cause_colour(Cause::queued) : "series4",
                          phase.queued ? cause_label(Cause::queued) : "Running"});
    }
    chart.rows.push_back(std::move(row));
  }
  return titled("The schedule", chart_html(chart));
}

Html stalls_by_job(const SharedResult& shared) {
  BarChart chart{{"Time from submission to finish", ChartUnit::seconds}};
  for (std::size_t index = 0; index < std::min(shared.reported.size(), most_designs_drawn); ++index) {
    const ReportedJob& job = shared.reported[index];
    if (!job.best_step) continue;
    const RunResult& run = job.result.run;
    chart.rows.push_back(
        breakdown_row(shared.jobs[index].name, {.wall_time = run.wall_time, .breakdown = run.breakdown}));
  }
  return titled("Where each job's time goes", chart_html(chart));
}

}  // namespace

Html jobs_panel(const SharedResult& shared) {
  const bool many = shared.jobs.size() > most_designs_drawn;
  return panel("The jobs",
               many ? fmt::format("Only the first {} of {} are shown. --format csv lists them all.",
                                  most_designs_drawn, counted(shared.jobs.size(), "job"))
                    : "",
               joined({schedule_chart(shared), stalls_by_job(shared),
                       html_table(job_table(shared, most_designs_drawn), "lrrrrrrl"),
                       titled("Queue waits by job size",
                              many ? html_table(wait_table(shared.cluster), "lrrrr") : Html{})}));
}

}  // namespace clustersim
