#include "sim/scenario/migration.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

namespace clustersim {
namespace {

constexpr const char* first_default_calibration = R"(
    {"compute": {"ampere": {"matmul": 0.8337, "attention": 0.5823}, "hopper": {"matmul": 0.7656,
    "attention": 0.6615}, "blackwell": {"matmul": 0.4704, "attention": 0.7124}, "cdna3": {"matmul": 0.5222,
    "attention": 0.35}, "superchip": {"matmul": 0.6044, "attention": 0.559}, "untuned_matmul": 0.9467,
    "fp8_matmul": 0.9202, "matmul_ramp": 78.72, "small_tile": 0.982, "wave_quantisation": 0.7507,
    "power_exponent": 0.4844, "attention_backward": 0.8329, "attention_ramp": 770.1, "narrow_head": 0.2166,
    "flash1": 0.7184, "flash2_on_later_gpus": 0.442, "memory_efficiency": 0.8093,
    "streaming_efficiency": 1.028, "unfused_traffic": 1.493, "score_traffic": 1.068,
    "fp8_cast_traffic": 0.7291, "kernel_gap_us": 6.236, "launch_us": 51.98, "step_overhead_ms": 6.033,
    "overlap_slowdown": 0.3491, "tensor_overlap_share": 0.8067, "busy_traffic_delay": 1.129,
    "speed_spread": 0.01867, "replica_spread": 0.03047, "jitter_us": 0.942},
    "network": {"nvlink_efficiency": 0.7904, "blackwell_nvlink_efficiency": 0.7625,
    "mesh_efficiency": 0.7379, "nvls_efficiency": 0.8806, "nic_efficiency": 0.9847,
    "tree_efficiency": 0.8378, "send_efficiency": 0.9578, "launch_us": 4.851, "nvlink_hop_us": 0.8295,
    "infiniband_hop_us": 5.862, "roce_hop_us": 6.702, "efa_hop_us": 26.53, "tcp_hop_us": 33.97,
    "all_to_all_hops": 1.085, "ring_pipelining": 0.1201, "tree_pipelining": 0.3433},
    "validated": {"error_band": 0.097, "architectures": ["ampere", "hopper", "blackwell"], "gpus": 16384,
    "tensor": 8, "pipeline": 64, "context": 8, "sequence_length": 262144, "experts": 8,
    "slowest_network": "50 Gb/s"}})";

void drop_equal(Json& stored, const Json& defaults) {
  for (const auto& [key, value] : defaults.items()) {
    if (!stored.contains(key)) continue;
    if (value.is_object() && stored[key].is_object()) drop_equal(stored[key], value);
    if (stored[key] == value || stored[key] == Json::object()) stored.erase(key);
  }
}

}  // namespace

void migrate_calibration(Json& calibration) {
  if (!calibration.contains("compute") || calibration.contains(Json::json_pointer("/validated/revision")))
    return;
  static const Json defaults = Json::parse(first_default_calibration);
  const auto is_stored = [&](const auto& constant) {
    return calibration["compute"].contains(constant.key());
  };
  const auto constants = defaults["compute"].items();
  if (!std::all_of(constants.begin(), constants.end(), is_stored)) return;
  drop_equal(calibration, defaults);
  if (calibration.contains("compute") && calibration.value("validated", Json::object()).is_object())
    calibration["validated"]["revision"] = 1;
}

void migrate_stack(Json& stack) {
  const bool whole =
      stack.contains("fused_accumulation") && stack.contains("scatters_sends") && stack.contains("attention");
  if (!whole || stack.contains("preset") || stack.contains("manual_gc")) return;
  stack["manual_gc"] = stack["fused_accumulation"] == true;  // Only the Megatron stacks have either.
  if (stack["attention"] == "flash1" && !stack.contains("release")) stack["release"] = "2023-06";
}

}  // namespace clustersim
