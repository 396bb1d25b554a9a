#pragma once

#include <functional>

#include "sim/components/step/program.hpp"

namespace clustersim {

/// Writes one block of a program.
class BlockWriter {
 public:
  /// `lag` is how much longer than the mean the slowest of the job's GPUs takes.
  BlockWriter(Program& program, double lag, Bandwidth busy_rate)
      : program_(program), lag_(lag), busy_rate_(busy_rate) {
    block_.reserve(32);
  }

  void add(const Op& op) { block_.push_back(op); }
  void run(const Kernels& kernels, Cause cause, Seconds waiting = {});
  void run(const Work& work);
  /// Two passes of different micro-batches in turns, so that the kernels of each run beside the other's
  /// dispatch. Each is written by a function, which is given this writer.
  void run_paired(const std::function<void()>& first, const std::function<void()>& second);
  void post(Stream stream, const Exchange& traffic, bool beside_kernels);
  void wait(Stream stream, Cause cause, int all_but = 0);
  /// Keeps the block from ending before the host has issued all that it holds so far.
  void wait_for_host(Seconds per_launch, bool graphs_hold_traffic = false);
  /// Adds the block to the program, and returns its number.
  int finish();

 private:
  Program& program_;
  double lag_;
  Bandwidth busy_rate_;  // A collective beside kernels loses the time of its bytes at this rate.
  Block block_;
  double launches_ = 0;
  double layer_calls_ = 0;  // Of those, for the tensor and context groups.
  bool pairing_ = false;
};

}  // namespace clustersim
