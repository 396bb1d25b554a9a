#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

namespace clustersim {

using Json = nlohmann::json;

/// On one line, with a mark for each byte that is not UTF-8.
template <class AnyJson>
std::string dumped(const AnyJson& json) {
  return json.dump(-1, ' ', false, AnyJson::error_handler_t::replace);
}

/// Allows comments (`//`, `/* */` and `#`) and trailing commas. Refuses duplicate keys and deep nesting.
/// Throws InputError, naming `file` and the line.
Json parse_json(std::string_view text, const std::string& file);

/// Also allows `Infinity`, `-Infinity` and `NaN`, as Python writes them, and reads them as text.
Json parse_python_json(std::string_view text, const std::string& file);

/// The line of each of these dotted paths that valid `text` holds.
std::map<std::string, int> lines_of_paths(std::string_view text, const std::set<std::string>& paths);

}  // namespace clustersim
