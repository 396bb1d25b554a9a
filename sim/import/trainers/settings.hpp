#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/import/draft.hpp"

namespace clustersim {

/// A trainer's flags or config keys. It remembers which were asked for, so that the rest can be listed, and
/// objects to one that is asked for and is in doubt or malformed, which then counts as left out.
class Settings {
 public:
  struct Entry {
    std::vector<std::string> values;
    int line = 0;
    std::optional<std::string> doubt;  // Whether it is given at all.
    bool asked = false;
    bool overrides = false;  // It wins under any of the spellings.
    std::string written;     // Its name in the file, where that is another.
  };
  using Names = std::initializer_list<std::string_view>;  // Spellings of one setting, the preferred first.

  explicit Settings(Draft& draft) : draft_(draft) {}

  /// The last one wins.
  void add(const std::string& name, Entry entry) { entries_[name] = std::move(entry); }
  void remove(const std::string& name) { entries_.erase(name); }
  [[nodiscard]] const std::map<std::string, Entry, std::less<>>& entries() const { return entries_; }

  /// Whether any is called so or, for a name that ends in a dot, lies in that section.
  [[nodiscard]] bool any_under(Names names) const;
  bool has(Names names) { return find(names) != nullptr; }
  /// Given, with no value or a true one.
  bool on(Names names);
  std::optional<std::string> text(Names names);
  /// One of `choices`, as that spells it; the first if it is not given.
  std::string choice(Names names, Names choices);
  /// Its values, with a space between them.
  std::optional<std::string> words(Names names);
  std::optional<double> number(Names names);
  /// Whole, and at least `least`.
  std::optional<double> count(Names names, double least = 1);
  /// To a field of the scenario, if it is given and the command line does not give the field.
  void copy_count(const std::string& path, Names names);

  [[noreturn]] void refuse(Names names, std::string_view message);
  /// Objects to each of these that is on. A name that ends in a dot or a dash stands for all that begin so.
  void refuse_any(std::span<const std::string_view> names, std::string_view message);
  void object(Names names, std::string_view message);
  void warn(Names names, std::string_view message);
  /// Notes those never asked for, but for any whose name holds one of `harmless`.
  void list_unread(std::span<const std::string_view> harmless);

 private:
  std::pair<const std::string, Entry>* find(Names names);
  /// The message after the name as it was written, and its line.
  std::pair<std::string, int> about(Names names, std::string_view message);

  Draft& draft_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace clustersim
