#include "sim/study/diagnose/suspects.hpp"

#include <algorithm>

#include "models/catalog/traits.hpp"
#include "models/network/fabric_layout.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr double best_kernel_efficiency = 0.9;

using Suspects = std::vector<Suspect>;

/// The factor that takes the input to about `factor` times itself, at three digits of its unit.
double to_three_digits(const NumericInput& input, double factor) {
  const std::string text = input.text(factor);
  const double wanted = number_in<double>(text.substr(0, text.find(' '))).value();
  return factor * number_in<double>(fmt::format("{:.3g}", wanted)).value() / wanted;
}

/// `summary` takes the value, and then the scenario's own.
std::function<Change(double)> lowering(NumericInput input, std::string summary, double power = -1) {
  return [input = std::move(input), summary = std::move(summary), power](double severity) {
    const double factor = to_three_digits(input, std::pow(severity, power));
    return Change{fmt::format(fmt::runtime(summary), input.text(factor), input.text()), {input.set(factor)}};
  };
}

void add_network(const ClusterSpec& cluster, Suspects& suspects) {
  const NodeSpec& node = cluster.node;
  if (cluster.domains() > 1) {
    const bool fabric = node.nics.count > 0;
    suspects.push_back(
        {FaultArea::network,
         lowering(fabric ? NumericInput::of("", "cluster.node.nics.bandwidth", node.nics.bandwidth)
                         : NumericInput::of("", "cluster.node.frontend_bandwidth", node.frontend_bandwidth),
                  "a network whose NICs carry {}, not {}"),
         "Run nccl-tests' all_reduce_perf on two nodes, and `clustersim import` its output: large messages "
         "would fall short.",
         400, 0.25});
  }
  if (cluster.domains() > 1 && node.nics.count > 0 && layout_of(cluster).blocks > 1) {
    const double ratio = cluster.fabric.value_or(FabricSpec{}).oversubscription;
    suspects.push_back({FaultArea::network,
                        lowering({"", "cluster.fabric.oversubscription", ratio},
                                 "a network whose spine is oversubscribed {} to 1, not {}", 1),
                        "Run all_reduce_perf under one leaf switch, and then on all nodes: only the second "
                        "would fall short.",
                        32});
  }
  if (cluster.gpus() > 1 && node.gpus > 1 && node.gpu.nvlink.bandwidth > Bandwidth{}) {
    suspects.push_back(
        {FaultArea::network,
         lowering(NumericInput::of("", "cluster.node.gpu.nvlink.bandwidth", node.gpu.nvlink.bandwidth),
                  "a network inside the node whose NVLink carries {}, not {}"),
         "Run all_reduce_perf on one node, and `clustersim import` its output: it would fall short.", 32});
  }
}

Suspect slow_gpu() {
  const auto change = [](double severity) {
    return Change{
        fmt::format("one slow GPU, which takes {:.3g} times as long as the rest", severity),
        {fmt::format(R"(reliability.events=[{{"at":"0 s","kind":"slow-gpu","slowdown":{:.3g}}}])", severity),
         "reliability.stragglers.detection_time=20 y"}};
  };
  return {FaultArea::slow_gpu, change,
          "Time one large matmul on every GPU at once: one of them would be slower.", 8};
}

void add_data(const Scenario& scenario, Seconds step_time, Suspects& suspects) {
  const JobSpec& job = *scenario.job;
  for (const std::string& tier : data_tiers(scenario)) {
    for (const NumericInput& limit : tier_limits(scenario, tier, false)) {
      if (limit.field != "read_bandwidth" && limit.field != "wan.bandwidth") continue;
      suspects.push_back({FaultArea::data,
                          lowering(limit, "waiting for data from storage that gives {}, not {}"),
                          "Train on synthetic data: the step time would recover. On real data the loader's "
                          "cores would be idle.",
                          1e6});
    }
  }
  Sets source;
  if (!job.data) {
    const std::string tier = scenario.storage.contains("samples") ? "diagnosed_samples" : "samples";
    source = {
        fmt::format(R"(storage.{}={{"kind":"parallel-fs","read_bandwidth":"10 TB/s"}})", tier),
        fmt::format(R"(job.data={{"from":"{}","sample_size":"{} B"}})", tier, 4 * *job.sequence_length)};
  }
  // A quarter of what one core a GPU could spend without holding it up.
  const Seconds harmless = step_time * scenario.cluster.gpus() / job.samples_per_step() / 4;
  const auto change = [=](double severity) {
    const std::string time = fmt::format("{:.3g} s", harmless.si * severity);
    Change slow{fmt::format("waiting for data from a loader that spends {} of CPU time per sample", time),
                source};
    slow.sets.push_back("job.data.cpu_per_sample=" + time);
    return slow;
  };
  suspects.push_back(
      {FaultArea::data, change,
       "Train on synthetic data: the step time would recover. On real data the loader's cores would be busy.",
       4096});
}

void add_kernels(const Scenario& scenario, Suspects& suspects) {
  const GpuSpec& gpu = scenario.cluster.node.gpu;
  const ComputeConstants& constants = scenario.calibration.compute;
  const bool superchip = gpu.superchip && traits_of(gpu.architecture).has_superchip;
  const ArchitectureConstants own =
      superchip ? constants.superchip : constants.architectures[static_cast<std::size_t>(gpu.architecture)];
  const std::string path =
      fmt::format("calibration.compute.{}", superchip ? "superchip" : name_of(gpu.architecture));
  const auto change = [=](double severity) {
    return Change{
        fmt::format("matmul and attention kernels at {} of their usual speed", percent(1 / severity)),
        {fmt::format("{}.matmul={:.3g}", path, own.matmul / severity),
         fmt::format("{}.attention={:.3g}", path, own.attention / severity)}};
  };
  suspects.push_back({FaultArea::kernels, change,
                      "Train a few of the layers on one GPU, with synthetic data: that would be off by as "
                      "much, at the usual clock.",
                      8, std::min(1.0, std::max(own.matmul, own.attention) / best_kernel_efficiency)});
  suspects.push_back({FaultArea::kernels,
                      lowering(NumericInput::of("", "cluster.node.gpu.power_cap", gpu.own_power_limit()),
                               "kernels slowed by a power cap of {}, not {}"),
                      "Read the power limit and the throttle reasons in `nvidia-smi -q` while it trains.",
                      2});
}

void add_software(const Scenario& scenario, Suspects& suspects) {
  const JobSpec& job = *scenario.job;
  const auto setting = [&](std::string summary, Sets sets, std::string test) {
    Change change{"a software setting: " + std::move(summary), std::move(sets)};
    suspects.push_back({FaultArea::software, [fixed = std::move(change)](double) { return Change(fixed); },
                        std::move(test)});
  };
  const auto flipped = [&](const char* path, bool now, const char* what) {
    setting(fmt::format("{} is {}", what, now ? "off" : "on"), {fmt::format("{}={}", path, !now)},
            fmt::format("Check the trainer's log for {}, and switch it for a few steps.", what));
  };
  for (const Recompute other : {Recompute::none, Recompute::full}) {
    if (job.recompute == other && !job.recompute_layers) continue;
    setting(fmt::format("recompute is {}", name_of(other)),
            {fmt::format("job.recompute={}", name_of(other)), "job.recompute_layers=null",
             "job.recompute_modules=null"},
            "Check the trainer's activation checkpointing. The peak memory would also be far from the "
            "simulated one.");
  }
  flipped("job.flash_attention", job.flash_attention, "flash attention");
  flipped("job.stack.overlap_gradients", job.stack.overlap_gradients, "the overlap of gradient traffic");
  flipped("job.stack.cuda_graphs", job.stack.cuda_graphs, "the use of CUDA graphs");
  if (job.parallelism.tensor > 1)
    flipped("job.parallelism.tensor_overlap", job.parallelism.tensor_overlap,
            "the overlap of tensor-parallel traffic");
  if (job.parallelism.expert > 1) {
    flipped("job.stack.overlap_experts", job.stack.overlap_experts, "the overlap of expert traffic");
    const char* other = job.stack.fuses_dispatch() ? "all-to-all" : "deepep";
    setting(fmt::format("the dispatcher is {}", other), {fmt::format("job.stack.dispatcher={}", other)},
            "Profile a step, and read the names of the kernels around the experts.");
  }
  if (job.parallelism.virtual_stages > 1)
    setting("the pipeline is not interleaved",
            {"job.parallelism.virtual_stages=1", "job.parallelism.chunk_layers=null"},
            "Check the trainer's log for its virtual stages.");
  if (job.micro_batch > 1)
    setting("the micro-batch is 1", {"job.micro_batch=1"}, "Check the trainer's log for it.");
  if (traits_of(job.precision).is_cast())
    setting("the matmuls run in bf16", {"job.precision=bf16"},
            "Profile a step, and read the names of its matmul kernels.");
  for (const std::string_view stack : preset_names("stack")) {
    setting(fmt::format("the stack is like {}", stack), {fmt::format("job.stack={}", stack)},
            fmt::format("Profile a step, and compare its fusion and overlap with `clustersim catalog {}`.",
                        stack));
  }
  suspects.push_back({FaultArea::software,
                      lowering({"", "calibration.compute.launch_us", scenario.calibration.compute.launch_us},
                               "software on a host that takes {} us to launch a kernel, not {}", 1),
                      "Profile a step: the GPU would idle between kernels, while a core is busy.", 4});
}

}  // namespace

std::vector<Suspect> suspects_for(const Scenario& scenario, Seconds step_time) {
  Suspects suspects;
  add_network(scenario.cluster, suspects);
  if (scenario.cluster.gpus() > 1) suspects.push_back(slow_gpu());
  add_data(scenario, step_time, suspects);
  add_software(scenario, suspects);
  add_kernels(scenario, suspects);
  return suspects;
}

}  // namespace clustersim
