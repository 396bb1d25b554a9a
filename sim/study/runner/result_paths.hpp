#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace clustersim {

/// The values of a JSON document (a result, or a resolved scenario) by dotted path. List items go by index.
class Figures {
 public:
  using Value = std::variant<std::monostate, bool, double, std::string>;  // The first is null.

  explicit Figures(const std::string& json);

  /// None for a null, a text or a path that is not there. True counts as 1.
  [[nodiscard]] std::optional<double> number(const std::string& path) const;
  /// The same for a path that the user named: none only for a null. Otherwise throws BadValue, with a hint.
  [[nodiscard]] std::optional<double> named_number(const std::string& path) const;
  [[nodiscard]] std::string text(const std::string& path) const;
  /// The texts of a list.
  [[nodiscard]] std::vector<std::string> texts(const std::string& path) const;
  [[nodiscard]] const std::map<std::string, Value>& all() const { return values_; }

 private:
  std::map<std::string, Value> values_;
};

/// A field that differs between two resolved scenarios, or a whole section that only one of them has.
struct InputChange {
  std::string path;
  std::string before;
  std::string after;
};
std::vector<InputChange> changed_inputs(const Figures& before, const Figures& after);

/// Whether more is better, as with MFU and throughput. Otherwise less is, as with time and cost.
bool more_is_better(const std::string& result_path);
/// Whether an error in the step's time carries over to it. The forecast already allows for that.
bool follows_the_step(const std::string& result_path);
/// A result's value for people, in the unit that its path names.
std::string readable_figure(const std::string& result_path, double value);

}  // namespace clustersim
