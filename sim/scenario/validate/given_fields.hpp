#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "models/fields/slot.hpp"

namespace clustersim {

/// Fields that do nothing, gathered by the reason, so that many jobs or tiers share one warning.
class MootFields {
 public:
  void add(std::string path, std::string_view why);
  void move_to(std::vector<std::string>& warnings);

 private:
  struct Reason {
    std::string why;
    std::vector<std::string> paths;  // The first few.
    std::size_t count = 0;
  };
  std::vector<Reason> reasons_;
};

/// The fields of one spec that are not at their defaults.
class GivenFields {
 public:
  /// `declared` is the path whose declarations hold the defaults: "job" for any job, "storage" for a tier.
  GivenFields(Slot& spec, std::string_view declared, std::string path, MootFields& moot);

  /// If `is_moot`, reports those that are among `keys` or under one. Each is reported once.
  void moot(bool is_moot, std::initializer_list<std::string_view> keys, std::string_view why);
  /// The same for all the others.
  void moot_except(std::initializer_list<std::string_view> keys, std::string_view why);
  /// Takes a value for a default that depends on other fields.
  void is_default(bool is, std::string_view key);

 private:
  std::string path_;
  std::vector<std::string> keys_;
  MootFields& moot_;
};

}  // namespace clustersim
