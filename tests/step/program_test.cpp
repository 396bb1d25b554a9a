#include <random>

#include <catch2/catch.hpp>

#include "models/workload/layers/chain.hpp"
#include "sim/components/step/block_writer.hpp"
#include "sim/components/step/gpus.hpp"
#include "sim/study/optimize/step_bound.hpp"
#include "tests/step/step_support.hpp"

namespace clustersim::testing {
namespace {

/// One block, which ends once all its traffic has.
Program program_of(const std::function<void(BlockWriter&)>& write) {
  Program program;
  BlockWriter block(program, 0, {unlimited});
  write(block);
  block.add({.kind = Op::Kind::barrier});
  program.sequences = {{block.finish()}};
  return program;
}

/// A call takes a second a byte, and slows no kernel.
double seconds_alone(const Program& program) {
  const auto call_time = [](int /*stage*/, const Exchange& call) { return Seconds{call.size.si}; };
  ComputeConstants constants;
  constants.overlap_slowdown = 0;
  return rehearse({program}, call_time, constants).si;
}

Segment kernels_then_traffic(double kernels, double traffic) {
  return {{.time = {kernels}}, {{Peers::expert, CollectiveOp::all_to_all, {traffic}}}};
}

Program paired_program(const std::vector<Segment>& first, const std::vector<Segment>& second) {
  const auto in_turns = [](const std::vector<Segment>& pass) {
    Work work;
    for (const Segment& segment : pass) {
      work.add(segment.kernels);
      if (!segment.traffic.empty()) work.add(Segment{.traffic = segment.traffic, .ends_turn = true});
    }
    return work;
  };
  return program_of([&](BlockWriter& block) {
    block.run_paired([&] { block.run(in_turns(first)); }, [&] { block.run(in_turns(second)); });
  });
}

Scenario sparse_job(const std::vector<std::string>& more = {}) {
  std::vector<std::string> sets{"job.model.experts=8", "job.model.top_k=2",
                                R"(job.parallelism={"tensor": 2, "context": 2, "expert": 4})"};
  sets.insert(sets.end(), more.begin(), more.end());
  return small_gpt(sets);
}

}  // namespace

TEST_CASE("paired passes hide each other's traffic", "[step]") {
  const int layers = GENERATE(1, 5);
  const auto [kernels, traffic] = GENERATE(table<double, double>({{1, 1}, {3, 1}, {1, 3}}));
  const std::vector<Segment> pass(layers, kernels_then_traffic(kernels, traffic));
  const Program paired = paired_program(pass, pass);
  const Program alone = paired_program(pass, {});
  // A two-machine flow shop: the busier never idles, but for one turn of the other.
  CHECK(seconds_alone(paired) ==
        Approx(2 * layers * std::max(kernels, traffic) + std::min(kernels, traffic)));
  CHECK(seconds_alone(alone) == Approx(layers * (kernels + traffic)));
}

TEST_CASE(
    "paired passes take no less than their kernels, their traffic or either pass, and no more than both",
    "[step]") {
  std::mt19937 random(GENERATE(range(0U, 30U)));
  std::array<std::vector<Segment>, 2> passes;
  std::array<double, 2> lengths{};
  double all_kernels = 0;
  for (std::size_t pass = 0; pass < passes.size(); ++pass) {
    for (auto count = random() % 6; count > 0; --count) {
      const auto kernels = static_cast<double>(random() % 5);
      const auto traffic = static_cast<double>(random() % 5);
      passes[pass].push_back(traffic > 0 ? kernels_then_traffic(kernels, traffic)
                                         : Segment{{.time = {kernels}}});
      lengths[pass] += kernels + traffic;
      all_kernels += kernels;
    }
  }
  const double both = lengths[0] + lengths[1];
  const double time = seconds_alone(paired_program(passes[0], passes[1]));
  CHECK(time >= std::max({all_kernels, both - all_kernels, lengths[0], lengths[1]}) - 1e-6);
  CHECK(time <= both + 1e-6);
}

TEST_CASE("a rehearsal of layers that repeat takes as long as a sum over its ops", "[step]") {
  std::mt19937 random(GENERATE(range(0U, 50U)));
  const auto up_to = [&](unsigned most) { return static_cast<double>(random() % (most + 1)); };
  double now = 0;
  double layer_free = 0;
  double state_free = 0;
  const Program program = program_of([&](BlockWriter& block) {
    const auto post = [&](Stream stream, double& free, double seconds) {
      block.post(stream, {Peers::tensor, CollectiveOp::all_reduce, {seconds}}, false);
      free = std::max(free, now) + seconds;
    };
    for (int layer = 0; layer < 60; ++layer) {
      post(Stream::state, state_free, 5 * up_to(2));
      post(Stream::layer, layer_free, 1 + up_to(1));
      const double kernels = 3 + up_to(1);
      block.run({.time = {kernels}}, Cause::compute);
      now += kernels + std::min(kernels, (std::max(layer_free, state_free) - now) / 2);  // At half speed.
      if (random() % 4 == 0) continue;
      block.wait(Stream::layer, Cause::compute);
      now = std::max(now, layer_free);
    }
  });
  ComputeConstants constants;
  constants.overlap_slowdown = 1;
  const auto call_time = [](int /*stage*/, const Exchange& call) { return Seconds{call.size.si}; };
  CHECK(rehearse({program}, call_time, constants).si ==
        Approx(std::max({now, layer_free, state_free})).epsilon(1e-8));
}

TEST_CASE("a copy to the host crosses each GPU's PCIe link, beside its kernels", "[step]") {
  const bool fold = GENERATE(true, false);
  const Peers peers = GENERATE(Peers::to_host, Peers::from_host);
  const double kernels = GENERATE(0.5, 3.0);
  const Scenario scenario = small_gpt();
  const Layout layout = layout_of(scenario);
  const RankClasses ranks(layout, scenario.cluster, {}, fold);
  const std::vector programs{program_of([&](BlockWriter& block) {
    block.post(Stream::host,
               {peers, CollectiveOp::send, scenario.cluster.node.host.pcie_bandwidth * Seconds{1}}, false);
    block.run({.time = {kernels}}, Cause::compute);
  })};
  Engine engine;
  Fabric fabric(engine, scenario.cluster, scenario.calibration.network,
                {.fold = fold, .excerpt = ranks.excerpt()});
  const StepTiming step = Gpus(engine, fabric, ranks, programs, scenario.calibration.compute).step(0);
  CHECK(step.time.si == Approx(std::max(kernels, 1 / 0.8)));  // PCIe carries 80% payload.
}

TEST_CASE("an operation needs only earlier ones, and all lead to the layer's last", "[step]") {
  const Scenario scenario = sparse_job({"job.precision=fp8"});
  const Layout layout = layout_of(scenario);
  const Part layer = layer_part(layout, {.sparse = GENERATE(false, true)});
  Needs needed = 0;
  for (std::size_t index = 0; index < layer.operations.size(); ++index) {
    const Operation& operation = layer.operations[index];
    CAPTURE(operation.name);
    CHECK(operation.needs >> index == 0);
    needed |= operation.needs | Needs{operation.only_redone} << index;
  }
  CHECK(needed == (Needs{1} << (layer.operations.size() - 1)) - 1);
}

TEST_CASE("a layer's passes hold all its kernels, and take as long merged as in order", "[step]") {
  const std::string overlap = GENERATE("true", "false");
  const Scenario scenario =
      sparse_job({"job.parallelism.tensor_overlap=" + overlap, "job.stack.overlap_experts=" + overlap});
  const Layout layout = layout_of(scenario);
  const KernelModel kernels(scenario.cluster.node.gpu, scenario.calibration.compute);
  const Part layer = layer_part(layout, {.sparse = GENERATE(false, true)}, &kernels);
  const Operator all = layer.sum(&Operation::kernels);
  const auto call_time = [](int /*stage*/, const Exchange& call) {
    return call.size / gigabytes_per_second(100);
  };
  for (const auto& [chain, expected] :
       {std::pair(forward_chain(layer, kernels.constants()), all.forward),
        {backward_chain(layer, kernels.constants()), all.backward + all.weights}}) {
    const Work merged = chain.merged();
    CHECK(merged.kernels().time.si == Approx(expected.time.si));
    CHECK(merged.segments().size() < chain.segments.size());
    const Program in_order = program_of([&, &segments = chain.segments](BlockWriter& block) {
      for (const Segment& segment : segments) {
        Work one;
        one.add(segment);
        block.run(one);
      }
    });
    CHECK(
        rehearse({program_of([&](BlockWriter& block) { block.run(merged); })}, call_time, kernels.constants())
            .si == Approx(rehearse({in_order}, call_time, kernels.constants()).si).epsilon(1e-4));
  }
}

}  // namespace clustersim::testing
