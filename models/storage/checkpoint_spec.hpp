#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "models/fields/codec.hpp"

namespace clustersim {

class Fields;

enum class CheckpointMode { sync, async };
constexpr std::array<std::string_view, 2> names_of(CheckpointMode) { return {"sync", "async"}; }

/// A time, a number of steps, or with neither, "auto".
struct CheckpointInterval {
  std::optional<Seconds> time;
  std::optional<double> steps;

  [[nodiscard]] bool automatic() const { return !time && !steps; }
};

/// How many checkpoints a tier keeps; unlimited for "all".
struct Retention {
  double count = 3;
};

template <>
struct Codec<CheckpointInterval> {
  static SlotType type();
  static CheckpointInterval read(const Scalar& value, const Field& field);
  static Scalar write(const CheckpointInterval& interval);
};

template <>
struct Codec<Retention> {
  static SlotType type();
  static Retention read(const Scalar& value, const Field& field);
  static Scalar write(Retention retention);
};

struct CheckpointSpec {
  std::string to;
  CheckpointInterval every;
  CheckpointMode mode = CheckpointMode::sync;
  std::optional<std::string> drain_to;
  Retention keep;
  Seconds overhead;
  bool peer_copy = false;
  bool parallel_save = true;
  double bytes_per_parameter = 14;    // 16-bit weights 2, fp32 weights 4, Adam 8: BLOOM, MLPerf Storage v2.0.
  double background_slowdown = 0.01;  // ByteRobust loses 0.3 to 0.9% (arXiv:2509.16293, table 8).
  double nic_share = 0.82;            // Mean of the four one-host saves and loads in docs/reliability.md.
  std::optional<double> stated_bytes_per_parameter;  // The field. Reading a scenario settles both members.
};

void describe(CheckpointSpec& checkpoint, Fields& field);

}  // namespace clustersim
