#include "models/storage/checkpoint_spec.hpp"

#include <cmath>

#include <fmt/format.h>

#include "models/fields/fields.hpp"
#include "models/units/errors.hpp"

namespace clustersim {

SlotType Codec<CheckpointInterval>::type() {
  return {.json_types = {"string"},
          .accepts = R"(a time like "30 min", a count like "500 steps", or "auto")"};
}

CheckpointInterval Codec<CheckpointInterval>::read(const Scalar& value, const Field& /*field*/) {
  const auto* text = std::get_if<std::string>(&value);
  if (!text) codec::refuse(value, type().accepts);
  if (*text == "auto") return {};
  CheckpointInterval interval;
  try {
    if (text->ends_with("steps") || text->ends_with("step")) {
      interval.steps = parse_count(text->substr(0, text->rfind("step")));
    } else {
      interval.time = parse<Seconds>(*text);
    }
  } catch (const BadValue&) {
    codec::refuse(value, type().accepts);
  }
  if (interval.time && interval.time->si <= 0) codec::refuse(value, "more than zero");
  if (interval.steps && (*interval.steps < 1 || *interval.steps != std::floor(*interval.steps))) {
    codec::refuse(value, "a whole number of steps, at least 1");
  }
  return interval;
}

Scalar Codec<CheckpointInterval>::write(const CheckpointInterval& interval) {
  if (interval.time) return exact_text(*interval.time);
  return interval.steps ? fmt::format("{} steps", *interval.steps) : "auto";
}

SlotType Codec<Retention>::type() {
  return {.json_types = {"integer", "string"}, .accepts = R"(a whole number, or "all")"};
}

Retention Codec<Retention>::read(const Scalar& value, const Field& field) {
  if (value == Scalar(std::string("all"))) return {unlimited};
  if (!std::holds_alternative<double>(value)) codec::refuse(value, type().accepts);
  return {codec::whole_number(value, field, 1e15)};
}

Scalar Codec<Retention>::write(Retention retention) {
  return retention.count == unlimited ? Scalar(std::string("all")) : Scalar(retention.count);
}

void describe(CheckpointSpec& checkpoint, Fields& field) {
  field(checkpoint.to,
        {.key = "to", .help = "Name of the storage tier that checkpoints are written to.", .required = true});
  field(checkpoint.every,
        {"every", "Training between two checkpoints, rounded to whole steps at full speed."});
  field(checkpoint.mode, {"mode",
                          "With async, training pauses only for the copy to host memory, and the write "
                          "continues in the background."});
  field(checkpoint.drain_to,
        {"drain_to", "A tier that each checkpoint is then copied to, in the background."});
  field(checkpoint.keep,
        {.key = "keep",
         .help = "Checkpoints kept on each tier. The oldest is deleted once a new one is complete.",
         .min = 1});
  field(checkpoint.overhead,
        {.key = "overhead",
         .help = "Software overhead added to each pause: barriers, planning, serialising.",
         .max = days(1).si});
  field(checkpoint.peer_copy,
        {"peer_copy", "Each node's local shard is also copied to a peer node half the cluster away."});
  field(checkpoint.parallel_save,
        {"parallel_save",
         "Replicas split the writing of state that they all hold; if false, the first replica writes it."});
  field(checkpoint.stated_bytes_per_parameter, {.key = "bytes_per_parameter",
                                                .help = "Checkpoint bytes per trained parameter; if left "
                                                        "out, its weight and optimizer state (14 with Adam).",
                                                .min = 0.1,
                                                .max = 1000});
  field(checkpoint.background_slowdown,
        {.key = "background_slowdown",
         .help = "Fractional increase in step time while the training process writes in the background.",
         .max = 100});
  field(checkpoint.nic_share,
        {.key = "nic_share",
         .help = "The fraction of a NIC's line rate that a node's checkpoint streams reach.",
         .min = 0.001,
         .max = 1});
}

}  // namespace clustersim
