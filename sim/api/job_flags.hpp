#pragma once

#include <span>

#include "sim/api/api.hpp"

namespace clustersim::api {

struct JobFlag {
  const char* name;
  const char* value_name;
  const char* help;
  Text JobFlags::* member;
  const char* path;  // Of the field that it sets.
  std::string (*value)(const std::string&, const InputFiles&);
};
std::span<const JobFlag> job_flags();

/// The flags as PATH=VALUE, but for `gpus`, and then the sets. Throws InputError, naming each wrong flag.
Sets sets_of(const JobFlags& job, const InputFiles& files);
/// Once sets_of() has taken them.
std::optional<int> gpus_of(const JobFlags& job);

/// The file with the flags set over it or, without one, what `init` would write.
Scenario scenario_of(const Text& path, const JobFlags& job, const Context& context);
/// The text of the file with what it extends and the flags merged in. It is not validated.
std::string merged_scenario(const std::string& path, const JobFlags& job, const InputFiles& files);

/// Throws InputError if it has one, which is of no use beside a file.
void refuse_task(const JobFlags& job);

/// From 1 to `most`. Throws InputError.
int whole_number(const std::string& flag, const std::string& text, int most);

}  // namespace clustersim::api
