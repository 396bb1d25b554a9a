#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace clustersim {

class StepLibrary;

/// With a shortcut off, the same code is the oracle for it.
struct Shortcuts {
  bool fold = true;   // Simulate ranks and links that behave alike once.
  bool reuse = true;  // Simulate a step once for each condition.
  bool skip = true;   // Jump over what repeats.
};

/// Gives `work(0)` to `work(count - 1)` in that order, wherever it had them computed.
using ReplicaRunner = std::function<std::vector<std::vector<double>>(
    std::size_t count, const std::function<std::vector<double>(std::size_t)>& work)>;

class StorageSystem;
class Task;

/// A process of the caller's own, which shares a run's clock, tiers and NICs with the job. It is started once
/// for each replica, from any thread, and is cancelled when the job ends.
using UserComponent = std::function<Task(StorageSystem*)>;

struct Options {
  std::uint64_t seed = 1;
  Shortcuts shortcuts;
  int replicas = 1;      // Runs, each with failures of its own. Replica i is the same in every design.
  unsigned threads = 0;  // One a core if 0. No result depends on it.
  std::function<void(int done, int all)> progress;  // Told of finished replicas, from any thread.
  ReplicaRunner run_replicas;                       // In place of this machine's threads.
  std::shared_ptr<StepLibrary> step_library;        // For the designs of a study to share.
  std::vector<UserComponent> components;
  /// Told how far the first replica is, in "steps", "simulated hours" or "jobs". A failure may set it back.
  std::function<void(const char* things, double done, double all)> run_progress;
};

inline constexpr int most_replicas = 100'000;

}  // namespace clustersim
