#include "sim/components/step/gpus.hpp"

#include <algorithm>
#include <utility>

#include "models/units/lists.hpp"
#include "sim/components/step/step_recorder.hpp"

namespace clustersim {

using Kind = Op::Kind;

constexpr auto is_same_op = [](const Op& a, const Op& b) {
  return a.time == b.time && a.kind == b.kind && a.cause == b.cause && a.stream == b.stream &&
         a.count == b.count && a.throttled == b.throttled && a.waiting == b.waiting && a.drag == b.drag;
};

constexpr auto stream_awaited = [](const Op& op) {
  return op.kind == Kind::barrier ? Stream::state : op.stream;
};

const Op* Gpus::Gpu::current() const {
  return block < sequence->size() ? &program->blocks[(*sequence)[block]][op] : nullptr;
}

Gpus::Gpus(Engine& engine, Fabric& fabric, const RankClasses& ranks, const std::vector<Program>& programs,
           const ComputeConstants& constants)
    : engine_(engine),
      classes_(ranks.classes()),
      usual_drag_(constants.overlap_slowdown),
      programs_(programs),
      gpus_(classes_.size()),
      streams_(engine, fabric, ranks, programs, call<&Gpus::on_traffic>(this)),
      repeats_(classes_.size()) {}

void Gpus::report_to(StepRecorder& recorder) {
  recorder_ = &recorder;
  streams_.report_to(recorder);
}

void Gpus::skip_repeats() {
  for (int rank = 0; rank < std::ssize(repeats_); ++rank) {
    if (streams_.has_layers_to_itself(rank)) repeats_[rank].emplace();
  }
}

StepTiming Gpus::step(std::size_t sequence) {
  const Ticks start = engine_.ticks();
  streams_.begin_step();
  for (std::size_t rank = 0; rank < gpus_.size(); ++rank) {
    const Program& program = programs_[classes_[rank].stage];
    gpus_[rank] = {.program = &program, .sequence = &program.sequences[sequence], .block_start = start};
    gpus_[rank].dispatch_held = streams_.held_up(static_cast<int>(rank), Stream::experts);
  }
  for (std::uint32_t rank = 0; rank < gpus_.size(); ++rank) advance(rank);
  engine_.run(start + to_ticks(years(10)));

  StepTiming timing{to_seconds(engine_.ticks() - start)};
  Breakdown slowest;  // Of the stage at hand, whose first class it is.
  const double ranks = summed(classes_, &RankClass::size);
  for (std::size_t rank = 0; rank < gpus_.size(); ++rank) {
    if (gpus_[rank].current()) {
      ensure(!streams_.idle() ||
                 std::ranges::any_of(gpus_, [&](const Gpu& gpu) { return engine_.pending(gpu.timer); }),
             "the ranks' programs deadlock");
      throw Infeasible("one step would take more than ten years; check the sizes, rates and dead links");
    }
    const double share = classes_[rank].size / ranks;
    Breakdown booked = gpus_[rank].booked;
    booked[Cause::slowdown] = std::max(Seconds{}, booked[Cause::slowdown] - gpus_[rank].starved);
    booked[Cause::data_parallel_comm] += gpus_[rank].starved;
    booked[Cause::imbalance] = std::max(Seconds{}, booked[Cause::imbalance] - gpus_[rank].within_host_time);
    booked[Cause::slowdown] += gpus_[rank].within_host_time;
    // A stage that waits for a slower replica holds up its neighbours, whose bubble then outgrows the
    // slowest's.
    if (rank == 0 || classes_[rank].stage != classes_[rank - 1].stage) slowest = booked;
    const Seconds passed_on = std::min(booked[Cause::pipeline_bubble] - slowest[Cause::pipeline_bubble],
                                       slowest[Cause::imbalance] - booked[Cause::imbalance]);
    if (passed_on > Seconds{}) {
      booked[Cause::pipeline_bubble] -= passed_on;
      booked[Cause::imbalance] += passed_on;
      if (recorder_)
        recorder_->rebook(static_cast<int>(rank), Cause::pipeline_bubble, Cause::imbalance, passed_on);
    }
    timing.breakdown.add(booked, share);
    timing.host_wait += (gpus_[rank].host_wait + gpus_[rank].within_host_time) * share;
  }
  return timing;
}

std::vector<Seconds> Gpus::busy_times() const {
  return mapped(gpus_, [](const Gpu& gpu) {
    return gpu.booked.total() - gpu.booked[Cause::pipeline_bubble] - gpu.booked[Cause::pipeline_comm] -
           gpu.booked[Cause::data_parallel_comm] - gpu.held_by_state;
  });
}

bool Gpus::is_idle(int rank, Stream stream) const {
  const Streams::State& state = streams_.state(rank, stream);
  return state.posted == state.finished;
}

void Gpus::advance(std::uint32_t number) {
  const int rank = static_cast<int>(number);
  Gpu& gpu = gpus_[rank];
  while (const Op* op = gpu.current()) {
    if (!gpu.begun) {
      if (gpu.op == 0) gpu.imbalance_before = gpu.booked[Cause::imbalance];
      if (repeats_[rank] && !recorder_ && repeat(rank, *op)) return;
      gpu.begun = true;
      gpu.op_start = engine_.ticks();
      begin(rank, *op);
    }
    if (!over(rank, *op)) break;
    book(rank, *op);
    if (op->kind == Kind::barrier) gpu.released = false;
    if (op->kind == Kind::receive) {
      ++gpu.received[static_cast<std::size_t>(op->stream)];
      gpu.block_start = engine_.ticks();
    }
    if (recorder_) recorder_->op_ended(rank, gpu.block, *op, gpu.booked);
    gpu.begun = false;
    if (++gpu.op < gpu.program->blocks[(*gpu.sequence)[gpu.block]].size()) continue;
    gpu.op = 0;
    gpu.block_start = engine_.ticks();
    if (++gpu.block == gpu.sequence->size() && number + 1 == gpus_.size()) engine_.stop();
  }
}

/// True if it has skipped the ops from `op` on.
bool Gpus::repeat(int rank, const Op& op) {
  Gpu& gpu = gpus_[rank];
  const Block& block = gpu.program->blocks[(*gpu.sequence)[gpu.block]];
  const auto all_idle = [&] {
    return is_idle(rank, Stream::layer) && is_idle(rank, Stream::experts) && is_idle(rank, Stream::state);
  };
  if (!op.is_layer_work()) {
    const Op* const first = std::exchange(gpu.measuring, nullptr);
    if (!first || !all_idle()) return false;
    Repeat& measured = (*repeats_[rank])[first];
    measured = {gpu.at_its_start.ops, engine_.ticks() - gpu.at_its_start.time, gpu.booked};
    measured.booked.add(gpu.at_its_start.booked, -1);
    return false;
  }
  if ((gpu.op > 0 && block[gpu.op - 1].is_layer_work()) || !all_idle()) return false;
  const std::span<const Op> rest = std::span(block).subspan(gpu.op);
  Repeats& repeats = *repeats_[rank];
  auto known = repeats.find(&op);
  if (known == repeats.end()) {
    const std::size_t ops = std::ranges::find_if_not(rest, &Op::is_layer_work) - rest.begin();
    if (ops == rest.size()) return false;  // It goes on in the next block.
    // Chunks with the same layers have the same ops.
    const auto alike = std::ranges::find_if(repeats, [&](const auto& other) {
      return std::ranges::equal(std::span(other.first, other.second.ops), rest.first(ops), is_same_op);
    });
    if (alike == repeats.end()) {
      gpu.measuring = &op;
      gpu.at_its_start = {ops, engine_.ticks(), gpu.booked};
      return false;
    }
    known = repeats.emplace(&op, alike->second).first;
  }
  for (const Op& skipped : rest.first(known->second.ops)) {
    if (skipped.kind == Kind::post) streams_.count_finished(rank, skipped);
  }
  gpu.op += known->second.ops;
  gpu.booked.add(known->second.booked, 1);
  gpu.timer = engine_.after(known->second.time, call<&Gpus::advance>(this, rank));
  return true;
}

void Gpus::begin(int rank, const Op& op) {
  Gpu& gpu = gpus_[rank];
  const Callback resume = call<&Gpus::advance>(this, rank);
  gpu.held_before = streams_.held_up(rank, stream_awaited(op));
  if (op.kind == Kind::kernels) {
    gpu.left = (op.time + op.throttled) * classes_[rank].slowness +
               (classes_[rank].slowest ? op.waiting : Seconds{});
    gpu.paced_at = engine_.ticks();
    gpu.stretch = stretch_of(rank);
    gpu.timer = engine_.after(gpu.left * gpu.stretch, resume);
  } else if (op.kind == Kind::host) {
    const Ticks left = gpu.block_start + to_ticks(op.time) - engine_.ticks();
    if (left > Ticks{}) gpu.timer = engine_.after(left, resume);
  } else if (op.kind == Kind::post) {
    if (op.stream == Stream::state && is_idle(rank, Stream::state)) gpu.behind_backlog = {};
    streams_.post(rank, op);
  } else if (op.kind == Kind::barrier) {
    ++at_barrier_;
    last_arrival_ = engine_.ticks();
    release_barrier();
  }
}

const Streams::State& Gpus::sender_of(int rank, Stream stream) const {
  return streams_.state(stream == Stream::to_next ? classes_[rank].previous : classes_[rank].next, stream);
}

bool Gpus::over(int rank, const Op& op) const {
  const Gpu& gpu = gpus_[rank];
  const Streams::State& stream = streams_.state(rank, op.stream);
  switch (op.kind) {
    case Kind::kernels:
    case Kind::host: return !engine_.pending(gpu.timer);
    case Kind::post: return true;
    case Kind::wait_all_but: return stream.posted - stream.finished <= op.count;
    case Kind::wait_first: return stream.finished >= op.count;
    case Kind::receive:
      return sender_of(rank, op.stream).finished > gpu.received[static_cast<std::size_t>(op.stream)];
    case Kind::barrier: return gpu.released;
  }
  return true;
}

void Gpus::book(int rank, const Op& op) {
  Gpu& gpu = gpus_[rank];
  const Ticks now = engine_.ticks();
  const Seconds spent = to_seconds(now - gpu.op_start);
  if (op.kind == Kind::kernels) {
    // The other GPUs of the slowest replica wait for its slowest. The rounding to whole nanoseconds is no
    // slowdown.
    const Seconds waiting = classes_[rank].slowest ? op.waiting : Seconds{};
    const Seconds slowdown = spent - op.time * classes_[rank].slowness - waiting;
    const Seconds real = slowdown.si > 2e-9 ? slowdown : Seconds{};
    gpu.booked[op.cause] += spent - waiting - real;
    gpu.booked[Cause::imbalance] += waiting;
    gpu.booked[Cause::slowdown] += real;
    if (!is_idle(rank, Stream::state))
      gpu.behind_backlog += std::max(Seconds{}, real - op.throttled * classes_[rank].slowness);
    return;
  }
  const auto until = [&](Ticks moment) {
    return to_seconds(std::clamp(moment, gpu.op_start, now) - gpu.op_start);
  };
  if (op.kind == Kind::receive) {
    const Seconds early = until(sender_of(rank, op.stream).last_posted_at);
    gpu.booked[Cause::pipeline_bubble] += early;
    gpu.booked[Cause::pipeline_comm] += spent - early;
    return;
  }
  if (op.kind == Kind::post) return;
  if (op.kind == Kind::host) {
    gpu.booked[op.cause] += spent;
    gpu.host_wait += spent;
    // Had it not waited for slower ranks, it would have waited for its host.
    const Seconds late = gpu.booked[Cause::imbalance] - gpu.imbalance_before;
    const Seconds hidden = std::clamp(op.time + late - to_seconds(now - gpu.block_start), Seconds{}, late);
    if (recorder_) recorder_->rebook(rank, Cause::imbalance, Cause::slowdown, hidden);
    gpu.within_host_time += hidden;
    return;
  }
  // A wait is first for slower ranks to join the collective, and then for its traffic.
  const Stream stream = stream_awaited(op);
  // A dispatch that they held up beside kernels would have ended so much sooner.
  const Ticks all_held = streams_.held_up(rank, stream);
  const Ticks counted =
      stream == Stream::experts ? std::exchange(gpu.dispatch_held, all_held) : gpu.held_before;
  const Seconds held = std::min(spent, to_seconds(all_held - counted));
  const Seconds early = op.kind == Kind::barrier ? std::max(held, until(last_arrival_)) : held;
  gpu.booked[Cause::imbalance] += held;
  gpu.booked[programs_.size() > 1 ? Cause::pipeline_bubble : Cause::imbalance] += early - held;
  gpu.booked[op.kind == Kind::barrier ? Cause::data_parallel_comm : op.cause] += spent - early;
  if (stream != Stream::state) return;
  gpu.held_by_state += held;
  // Kernels that were slowed beside traffic which outlasted them would otherwise only have waited longer.
  if (spent == early) return;
  if (recorder_) recorder_->rebook(rank, Cause::slowdown, Cause::data_parallel_comm, gpu.behind_backlog);
  gpu.starved += std::exchange(gpu.behind_backlog, {});
}

void Gpus::on_traffic(std::uint32_t number) {
  const int rank = static_cast<int>(number);
  const Gpu& gpu = gpus_[rank];
  const Op* const op = gpu.current();
  if (!op || !gpu.begun || op->kind == Kind::post) return;  // It is posting, and will go on by itself.
  if (op->kind == Kind::kernels) return pace(rank);
  if (op->kind == Kind::barrier) return release_barrier();
  advance(number);
}

/// A collective's kernel takes multiprocessors and memory bandwidth from those that it runs beside.
void Gpus::pace(int rank) {
  Gpu& gpu = gpus_[rank];
  const double stretch = stretch_of(rank);
  if (gpu.stretch == stretch) return;
  const Seconds done = to_seconds(engine_.ticks() - gpu.paced_at) / std::exchange(gpu.stretch, stretch);
  gpu.left = std::max(Seconds{}, gpu.left - done);
  gpu.paced_at = engine_.ticks();
  engine_.move(gpu.timer, gpu.left * stretch);
}

void Gpus::release_barrier() {
  if (at_barrier_ < gpus_.size() || !streams_.idle()) return;
  at_barrier_ = 0;
  for (std::uint32_t rank = 0; rank < gpus_.size(); ++rank)
    engine_.after(Ticks{}, call<&Gpus::pass_barrier>(this, rank));
}

void Gpus::pass_barrier(std::uint32_t rank) {
  gpus_[rank].released = true;
  advance(rank);
}

}  // namespace clustersim
