#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/units/errors.hpp"
#include "sim/scenario/text/json_text.hpp"

namespace clustersim::huggingface {

using Keys = std::initializer_list<const char*>;  // Spellings of one setting; never none.
using Letters = std::initializer_list<std::pair<std::string_view, char>>;

/// A config over its family's defaults, and the model that is made of it. A key that is missing or of the
/// wrong type goes in `bad_keys` and the reading goes on, so that one pass finds them all.
struct Reading {
  Json& config;
  const Json& defaults;
  Json& model;
  bool nested = false;
  std::string mixers;  // A letter for every layer, as in `mixer_pattern`.
  std::string mlps;    // Likewise, as in `mlp_pattern`.
  std::vector<std::string> left_out;
  std::vector<std::pair<std::string, double>> miscounted;  // What the model has no field for, in parameters.
  mutable ProblemCollector bad_keys;

  /// Nothing for a null, which also hides the default.
  [[nodiscard]] const Json* find(const char* key) const;
  /// The spelling that the config uses, or else that of its default.
  [[nodiscard]] const char* spelling(Keys keys) const;
  void object(const char* key, std::string message) const;
  void mistyped(const char* key, std::string_view expected) const;

  [[nodiscard]] std::optional<int> maybe(Keys keys) const;
  [[nodiscard]] int size(Keys keys) const;
  [[nodiscard]] bool flag(const char* key) const;
  [[nodiscard]] bool is(const char* key, const Json& value) const;
  [[nodiscard]] std::optional<std::vector<int>> numbers(const char* key) const;
  /// A list of names as their letters, however many it holds.
  [[nodiscard]] std::optional<std::string> letters(const char* key, Letters known) const;
  /// The same, with one for each layer.
  [[nodiscard]] std::optional<std::string> layer_letters(const char* key, Letters known) const;
  void copy(const char* field, Keys keys) const;

  [[nodiscard]] int layers() const { return static_cast<int>(mixers.size()); }
  /// `yes` for the layers, from 0, that `holds` is true of.
  [[nodiscard]] std::string by_layer(char yes, char no, auto holds) const {
    std::string pattern;
    for (int layer = 0; layer < layers(); ++layer) pattern += holds(layer) ? yes : no;
    return pattern;
  }
  /// Full attention in the last of `every` layers, or in none if that is 0, and `other` elsewhere.
  [[nodiscard]] std::string full_attention_every(int every, char other) const {
    return by_layer('A', other, [&](int layer) { return every > 0 && (layer + 1) % every == 0; });
  }
};

int count_of(std::string_view pattern, char letter);

/// Refuses a variant that cannot be counted.
void require(bool holds, std::string_view variant);

}  // namespace clustersim::huggingface
