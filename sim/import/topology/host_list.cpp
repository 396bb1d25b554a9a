#include <cstdint>
#include <utility>

#include <fmt/format.h>

#include "models/units/errors.hpp"
#include "sim/import/topology/topology.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::size_t longest_name = 255;

[[noreturn]] void malformed(std::string_view list) {
  throw BadValue(R"("{:.80}" is not a host list; write it like node[001-016,020],spare1)", list);
}

void check_size(double names, std::size_t most) {
  if (names > static_cast<double>(most))
    throw BadValue("the host lists expand past the limit of 1,048,576 names");
}

std::vector<std::string> numbers_in(std::string_view ranges, std::size_t most) {
  const auto bound = [&](std::string_view text) {
    const auto number = number_in<std::uint32_t>(text);
    if (!number || text.size() > 12) malformed(ranges);
    return std::uint64_t{*number};
  };
  std::vector<std::string> numbers;
  for (const std::string_view range : words_of(ranges, ", ")) {
    const std::string_view from = range.substr(0, range.find('-'));
    const std::uint64_t first = bound(from);
    const std::uint64_t last = from == range ? first : bound(range.substr(from.size() + 1));
    if (last < first) malformed(ranges);
    check_size(static_cast<double>(numbers.size() + last - first + 1), most);
    for (std::uint64_t number = first; number <= last; ++number) {
      numbers.push_back(fmt::format("{:0{}}", number, from.size()));
    }
  }
  if (numbers.empty()) malformed(ranges);
  return numbers;
}

/// The names of the item that `rest` begins with, which is moved past it. Several brackets multiply.
std::vector<std::string> expand_item(std::string_view& rest, std::size_t most) {
  std::vector<std::string> names{""};
  while (!rest.empty() && rest.front() != ',' && rest.front() != ' ') {
    const bool bracket = rest.front() == '[';
    const std::size_t end = bracket ? rest.find(']') : std::min(rest.find_first_of("[], "), rest.size());
    if (end == 0 || end == rest.npos) malformed(rest);
    const std::vector<std::string> endings =
        bracket ? numbers_in(rest.substr(1, end - 1), most) : std::vector{std::string(rest.substr(0, end))};
    rest.remove_prefix(bracket ? end + 1 : end);
    check_size(static_cast<double>(names.size()) * static_cast<double>(endings.size()), most);
    if (names.front().size() + endings.front().size() > longest_name)
      throw BadValue("a host name is too long");
    if (endings.size() == 1) {
      for (std::string& name : names) name += endings.front();
      continue;
    }
    for (const std::string& start : std::exchange(names, {})) {
      for (const std::string& ending : endings) names.push_back(start + ending);
    }
  }
  return names;
}

}  // namespace

std::vector<std::string> expand_host_list(std::string_view list, std::size_t most) {
  std::vector<std::string> names;
  while (!list.empty()) {
    if (list.front() == ',' || list.front() == ' ') {
      list.remove_prefix(1);
      continue;
    }
    check_size(static_cast<double>(names.size() + 1), most);
    for (std::string& name : expand_item(list, most - names.size())) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace clustersim
