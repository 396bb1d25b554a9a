#pragma once

#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include "sim/metrics/cause.hpp"
#include "sim/metrics/spread.hpp"

// For the .cpp files of this folder alone.

namespace clustersim {

using OutputJson = nlohmann::ordered_json;

template <class Tag>
void to_json(OutputJson& json, Quantity<Tag> quantity) {
  json = quantity.si;
}

template <class T>
OutputJson or_null(const std::optional<T>& value) {
  return value ? OutputJson(*value) : OutputJson();
}

/// An amount for each value of an enum, by its name. All are null unless `known`.
template <class Key>
OutputJson by_name_json(const auto& amounts, bool known = true) {
  OutputJson json;
  for (std::size_t key = 0; key < names_of(Key{}).size(); ++key)
    json[names_of(Key{})[key]] = known ? OutputJson(amounts[key]) : OutputJson();
  return json;
}

template <class Amount>
OutputJson by_cause_json(const ByCause<Amount>& by_cause) {
  return by_name_json<Cause>(by_cause.amounts);
}

/// `figure` gives the value for a member of Spread.
OutputJson percentiles_json(const auto& figure) {
  return {{"p10", figure(&Spread::p10)},
          {"p50", figure(&Spread::p50)},
          {"p90", figure(&Spread::p90)},
          {"at_confidence", figure(&Spread::at_confidence)}};
}

/// Indented, with a final newline. A number that is not finite is a fault of ours.
std::string json_text(const OutputJson& json);
/// The same on one line, with no newline.
std::string json_line(const OutputJson& json);

struct Result;
OutputJson result_as_json(const Result& result);
void add_step_json(const Result& result, OutputJson& json);
/// Adds `run` and `cost`.
void add_run_json(const Result& result, OutputJson& json);

struct Diagnosis;
OutputJson rival_causes_json(const Diagnosis& diagnosis);

}  // namespace clustersim
