#include <algorithm>

#include <boost/algorithm/string/replace.hpp>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/report/study/common.hpp"
#include "sim/report/study/study_reports.hpp"

namespace clustersim {
namespace {

std::string where(const SweepPoint& point) { return joined_by(point.trial.sets, ", "); }

std::string knee_in_words(const Sweep& sweep, const SweepPoint& point) {
  const std::string measure = sweep.knee_measure.label();
  switch (*point.knee) {
    case Knee::Shape::flattens:
      return fmt::format("{} is within {:g}% of its best there, and worsens on one side", measure,
                         flat_within * 100);
    case Knee::Shape::optimum: return fmt::format("{} is best there, and worsens on both sides", measure);
    case Knee::Shape::bends: break;
  }
  return fmt::format("the curve of {} bends most there", measure);
}

std::string sweep_verdict(const Sweep& sweep) {
  const auto has_knee = [](const SweepPoint& point) { return point.knee.has_value(); };
  const auto knees = static_cast<std::size_t>(std::ranges::count_if(sweep.points, has_knee));
  std::string text = fmt::format("{}: {}.", sweep.name, counted(sweep.points.size(), "point"));
  if (knees == 1) {
    const SweepPoint& knee = *std::ranges::find_if(sweep.points, has_knee);
    text += fmt::format(" The knee is at {}: {}.", where(knee), knee_in_words(sweep, knee));
  } else if (knees > 1) {
    text += fmt::format(" {} along {} are marked, in {}.", counted(knees, "knee"),
                        sweep.axes[*sweep.knee_axis].path, sweep.knee_measure.label());
  } else if (sweep.knee_axis) {
    text += fmt::format(" These points show no knee in {}.", sweep.knee_measure.label());
  }
  if (!sweep.best) return text + " No point works and meets its deadline.";
  const SweepPoint& best = sweep.points[*sweep.best];
  text += fmt::format(" The best {} is {}, at {}", sweep.measure.label(), sweep.measure.readable(*best.value),
                      where(best));
  const auto close =
      static_cast<std::size_t>(std::ranges::count_if(sweep.points, &SweepPoint::close_to_best));
  return text +
         (close == 0 ? "." : fmt::format("; it is too close to call against {}.", counted(close, "other")));
}

std::string point_marks(const Sweep& sweep, std::size_t index) {
  const SweepPoint& point = sweep.points[index];
  if (!point.trial.works()) return point.trial.error;
  std::vector<std::string_view> all;
  if (point.knee) all.emplace_back("<- knee");
  if (sweep.best == index) all.emplace_back("best");
  if (point.close_to_best) all.emplace_back("too close to call");
  if (point.trial.headline.misses_deadline) all.emplace_back("misses the deadline");
  return joined_by(all, ", ");
}

std::vector<std::string> storage_columns(const Sweep& sweep) {
  std::vector<std::string> paths = sweep.storage_paths;
  if (std::ranges::count(paths, sweep.measure.name) == 0) paths.insert(paths.begin(), sweep.measure.name);
  return paths;
}

Figures figures_of(const SweepPoint& point) {
  return point.trial.works() ? point.trial.figures() : Figures("{}");
}

Section storage_table(const Sweep& sweep) {
  const std::vector<std::string> paths = storage_columns(sweep);
  Section section{.table = {mapped(sweep.axes, &Axis::path)},
                  .alignment = std::string(sweep.axes.size() + paths.size(), 'r') + 'l'};
  append(section.table[0], paths);
  for (std::size_t index = 0; index < sweep.points.size(); ++index) {
    TableRow row = sweep.points[index].values;
    const Figures figures = figures_of(sweep.points[index]);
    for (const std::string& path : paths) {
      const std::optional<double> number = figures.number(path);
      row.push_back(number ? readable_figure(path, *number) : figures.text(path));
    }
    row.push_back(point_marks(sweep, index));
    section.table.push_back(std::move(row));
  }
  return section;
}

void add_storage_figures(const SweepPoint& point, const std::vector<std::string>& paths, Csv& csv) {
  const Figures figures = figures_of(point);
  for (const std::string& path : paths) {
    const std::optional<double> number = figures.number(path);
    number ? csv.number(number) : csv.text(figures.text(path));
  }
}

OutputJson point_json(const SweepPoint& point) {
  OutputJson json{{"set", point.trial.sets},
                  {"value", or_null(point.value)},
                  {"knee", point.knee.has_value()},
                  {"too_close_to_call", point.close_to_best}};
  if (point.trial.works()) {
    json["result"] = result_of(point.trial);
  } else {
    json["error"] = point.trial.error;
  }
  return json;
}

}  // namespace

Page sweep_page(const Sweep& sweep) {
  if (!sweep.storage_paths.empty()) return {sweep_verdict(sweep), {storage_table(sweep)}};
  const Measure& measure = sweep.measure;
  const bool own_column = measure.name != "cost.total" && measure.name != "run.wall_time_s";
  Section section{.table = {{}},
                  .alignment = fmt::format("{}{}l", std::string(sweep.axes.size() + own_column, 'r'),
                                           headline_alignment)};
  for (const Axis& axis : sweep.axes) section.table[0].push_back(axis.path);
  if (own_column) section.table[0].push_back(measure.label());
  add_headline_headings(section.table[0]);
  for (std::size_t index = 0; index < sweep.points.size(); ++index) {
    const SweepPoint& point = sweep.points[index];
    TableRow row = point.values;
    if (own_column) row.push_back(point.value ? measure.readable(*point.value) : "-");
    add_headline(point.trial, row);
    row.push_back(point_marks(sweep, index));
    section.table.push_back(std::move(row));
  }
  Page page{sweep_verdict(sweep)};
  page.sections.push_back(std::move(section));
  return page;
}

std::string sweep_json(const Sweep& sweep) {
  OutputJson head = study_json("sweep");
  head["name"] = sweep.name;
  head["verdict"] = sweep_verdict(sweep);
  for (const Axis& axis : sweep.axes) head["axes"].push_back({{"path", axis.path}, {"values", axis.values}});
  head["ranked_by"] = sweep.measure.name;
  head["best"] = or_null(sweep.best);
  head["knee_in"] = sweep.knee_measure.name;
  // The points are spliced in one at a time: as one tree, a large sweep would take gigabytes.
  std::string text = json_text(head);
  text.replace(text.rfind("\n}"), text.npos, ",\n  \"points\": [");
  // Growing the text would hold it twice. Indenting about doubles a result, and unused room costs nothing.
  std::size_t room = text.size();
  for (const SweepPoint& point : sweep.points) room += 3 * point.trial.result.size();
  text.reserve(room);
  for (const SweepPoint& point : sweep.points) {
    std::string item = '\n' + json_text(point_json(point));
    item.back() = ',';
    text += boost::replace_all_copy(item, "\n", "\n    ");
  }
  text.pop_back();
  text += "\n  ]\n}\n";
  return text;
}

std::string sweep_csv(const Sweep& sweep) {
  const bool reads = !sweep.storage_paths.empty();
  const std::vector<std::string> paths = reads ? storage_columns(sweep) : csv_paths();
  const bool own_column = std::ranges::count(paths, sweep.measure.name) == 0;
  Csv csv;
  for (const Axis& axis : sweep.axes) csv.text(axis.path);
  if (own_column) csv.text(sweep.measure.name);
  csv.texts(paths).texts({"knee", "best", "too_close_to_call", "error"}).end_row();
  for (std::size_t index = 0; index < sweep.points.size(); ++index) {
    const SweepPoint& point = sweep.points[index];
    csv.texts(point.values);
    if (own_column) csv.number(point.value);
    reads ? add_storage_figures(point, paths, csv) : add_figures(point.trial, csv);
    csv.number(point.knee.has_value()).number(sweep.best == index).number(point.close_to_best);
    csv.text(point.trial.error).end_row();
  }
  return csv.str();
}

}  // namespace clustersim
