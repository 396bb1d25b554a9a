#include <cctype>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/study/common.hpp"
#include "sim/report/study/study_reports.hpp"

namespace clustersim {
namespace {

std::string diagnose_verdict(const Diagnosis& diagnosis) {
  const DiagnosedRow& worst = *std::ranges::max_element(diagnosis.rows, {}, [](const DiagnosedRow& row) {
    return std::abs(row.measured / row.expected - 1) - row.error_band;
  });
  const std::string gap =
      fmt::format("{} took {}, where {} ±{:.0f}% was expected",
                  diagnosis.rows.size() > 1 ? "The step with the largest gap" : "A step",
                  readable(worst.measured), readable(worst.expected), 100 * worst.error_band);
  if (diagnosis.inside_band)
    return gap + ". That is within the model's error, so there is nothing to explain.";
  const std::size_t causes = diagnosis.causes.size();
  if (causes == 0)
    return gap +
           ". No single cause explains the measurements: check the scenario's batch, precision and layout, "
           "or look for a combination of causes.";
  if (causes == 1)
    return fmt::format("{}. One cause explains that: {}.", gap, diagnosis.causes.front().summary);
  return fmt::format(
      "{}. Any one of {} causes would explain that, and the measurements cannot tell them apart.", gap,
      causes);
}

}  // namespace

Section causes_section(const Diagnosis& diagnosis) {
  Section section{.heading = "Causes, and how to tell them apart"};
  if (diagnosis.causes.empty()) return section;
  add_text(section.notes,
           "The target job has {} GPUs, and a step time of {} with none of these causes. --target PATH=VALUE "
           "changes it.",
           with_commas(diagnosis.target_gpus), readable(diagnosis.target_step));
  for (const RivalCause& cause : diagnosis.causes) {
    std::string text =
        fmt::format("{}. The target job {}. {}", cause.summary,
                    cause.target_step ? "would have a step time of " + readable(*cause.target_step)
                                      : "could not run with this",
                    cause.test);
    text.front() = static_cast<char>(std::toupper(text.front()));
    section.steps.push_back({text, set_flags(cause.sets)});
  }
  return section;
}

Page diagnose_page(const Diagnosis& diagnosis) {
  Section rows{.table = {{"Row", "Measured", "Expected", "Gap"}}, .alignment = "lrrr"};
  for (const DiagnosedRow& row : diagnosis.rows)
    rows.table.push_back({row.id, readable(row.measured), readable(row.expected),
                          relative_change(row.expected.si, row.measured.si)});
  return {diagnose_verdict(diagnosis),
          {diagnosis.rows.size() > 1 ? rows : Section{}, causes_section(diagnosis)}};
}

OutputJson rival_causes_json(const Diagnosis& diagnosis) {
  OutputJson causes = OutputJson::array();
  for (const RivalCause& cause : diagnosis.causes) {
    causes.push_back({{"kind", name_of(cause.area)},
                      {"summary", cause.summary},
                      {"set", cause.sets},
                      {"test", cause.test},
                      {"error", cause.error},
                      {"target_step_time_s", or_null(cause.target_step)}});
  }
  return causes;
}

std::string diagnose_json(const Diagnosis& diagnosis) {
  OutputJson json = study_json("diagnose");
  json["verdict"] = diagnose_verdict(diagnosis);
  json["inside_error_band"] = diagnosis.inside_band;
  for (const DiagnosedRow& row : diagnosis.rows) {
    json["measurements"].push_back({{"id", row.id},
                                    {"measured_s", row.measured},
                                    {"expected_s", row.expected},
                                    {"error_band", row.error_band}});
  }
  json["target"] = {{"gpus", diagnosis.target_gpus}, {"step_time_s", diagnosis.target_step}};
  json["causes"] = rival_causes_json(diagnosis);
  return json_text(json);
}

}  // namespace clustersim
