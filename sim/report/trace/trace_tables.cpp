#include <utility>

#include "sim/report/csv.hpp"
#include "sim/report/json.hpp"
#include "sim/report/trace/trace_report.hpp"

namespace clustersim {
namespace {

/// Rows whose texts come before their numbers. JSON Lines leave out what is empty.
class RowWriter {
 public:
  RowWriter(RowFormat format, std::vector<std::string> columns)
      : format_(format), columns_(std::move(columns)) {
    csv_.texts(columns_).end_row();
  }

  void add(const std::vector<std::string>& texts, const std::vector<std::optional<double>>& numbers) {
    if (format_ == RowFormat::csv) {
      csv_.texts(texts);
      for (const std::optional<double>& number : numbers) csv_.number(number);
      csv_.end_row();
      return;
    }
    OutputJson row;
    for (std::size_t at = 0; at < texts.size(); ++at) {
      if (!texts[at].empty()) row[columns_[at]] = texts[at];
    }
    for (std::size_t at = 0; at < numbers.size(); ++at) {
      if (numbers[at]) row[columns_[texts.size() + at]] = *numbers[at];
    }
    lines_ += json_line(row) + '\n';
  }

  [[nodiscard]] const std::string& text() const { return format_ == RowFormat::csv ? csv_.str() : lines_; }

 private:
  RowFormat format_;
  std::vector<std::string> columns_;
  Csv csv_;
  std::string lines_;
};

}  // namespace

std::string events_table(const Traced& traced, RowFormat format) {
  std::vector<std::string> columns{"scope", "track", "stream", "name", "cause", "start_s", "end_s"};
  for (const EventNumber& number : event_numbers) columns.emplace_back(number.name);
  RowWriter rows(format, columns);
  const auto adder = [&](const char* scope) {
    return [&rows, scope](const TrackEvent& event) {
      std::vector<std::optional<double>> numbers{event.start.si, event.end.si};
      for (const EventNumber& number : event_numbers) numbers.push_back(event.*number.member);
      rows.add({scope, event.track, event.stream, event.name, event.cause}, numbers);
    };
  };
  if (traced.step) visit_events(*traced.step, adder("step"));
  if (traced.run) visit_events(traced.result, *traced.run, adder("run"));
  return rows.text();
}

std::string series_table(const Traced& traced, RowFormat format) {
  RowWriter rows(format, {"scope", "series", "subject", "start_s", "end_s", "value"});
  const auto add = [&](const char* scope, const std::vector<TimeSeries>& all) {
    for (const TimeSeries& series : all) {
      for (const SeriesValue& value : series.values)
        rows.add({scope, series.name, series.subject}, {value.start.si, value.end.si, value.value});
    }
  };
  if (traced.step) add("step", step_series(*traced.step));
  if (traced.run) add("run", run_series(traced.result, *traced.run));
  return rows.text();
}

}  // namespace clustersim
