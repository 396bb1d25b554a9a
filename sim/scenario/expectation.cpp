#include "sim/scenario/expectation.hpp"

#include <fmt/format.h>

#include "models/fields/fields.hpp"
#include "models/units/errors.hpp"

namespace clustersim {

template <>
struct Codec<Bound> {
  static SlotType type() {
    return {.json_types = {"number", "string"}, .accepts = R"(a number, or a quantity like "40 d")"};
  }
  static Bound read(const Scalar& value, const Field& /*field*/) {
    if (const auto* number = std::get_if<double>(&value)) return {*number};
    if (const auto* text = std::get_if<std::string>(&value)) return {*text};
    codec::refuse(value, type().accepts);
  }
  static Scalar write(const Bound& bound) {
    return std::visit([](const auto& written) { return Scalar(written); }, bound.written);
  }
};

PathUnit unit_of(std::string_view path) {
  const auto has_unit = [&](std::string_view ending) {
    return path.ends_with(ending) || path.find(fmt::format("{}.", ending)) != std::string_view::npos;
  };
  if (has_unit("forecast.finish")) return PathUnit::date;
  if (has_unit("bytes_per_s")) return PathUnit::bandwidth;
  if (has_unit("flops_per_s_per_gpu")) return PathUnit::flop_rate;
  if (has_unit("_bytes")) return PathUnit::bytes;
  return has_unit("_s") && !has_unit("_per_s") ? PathUnit::seconds : PathUnit::none;
}

double Bound::in_base_units(std::string_view path) const {
  if (const auto* number = std::get_if<double>(&written))
    return unit_of(path) == PathUnit::date ? throw BadValue(R"(expected a date, like "2027-01-15")")
                                           : *number;
  const auto& text = std::get<std::string>(written);
  switch (unit_of(path)) {
    case PathUnit::bandwidth: return parse<Bandwidth>(text).si;
    case PathUnit::flop_rate: return parse<FlopRate>(text).si;
    case PathUnit::bytes: return parse<Bytes>(text).si;
    case PathUnit::seconds: return parse<Seconds>(text).si;
    case PathUnit::date: return parse_date(text).since_1970;
    case PathUnit::none: break;
  }
  return text.ends_with('%') ? parse_count(text.substr(0, text.size() - 1)) / 100 : parse_count(text);
}

void describe(Expectation& expectation, Fields& field) {
  field(expectation.min, {"min", "The least acceptable value."});
  field(expectation.max, {"max", "The greatest acceptable value."});
  field(expectation.max_increase,
        {"max_increase", "The largest allowed increase, as a fraction of its value in `check`'s baseline."});
  field(expectation.max_decrease,
        {"max_decrease", "The largest allowed decrease, as a fraction of its value in `check`'s baseline."});
}

}  // namespace clustersim
