#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "models/compute/compute_constants.hpp"
#include "models/compute/node_spec.hpp"
#include "models/network/cluster_spec.hpp"
#include "models/network/network_constants.hpp"
#include "models/workload/job_spec.hpp"

namespace clustersim {

/// The error bands of each kind of job, over that of all.
struct BandFactors {
  double dense = 1;
  double dense_narrow = 1;  // In a format under 16 bits.
  double experts = 1;
  double experts_narrow = 1;
  double generation = 1;
  double rl = 1;

  static double BandFactors::* of(const JobSpec& job);
};

/// How far the errors of two runs of one model, by one team, are apart in two pairs of three.
struct PairBands {
  double same_gpu = 0;
  double other_gpu = 0;
};

/// How many times as long as simulated finished runs took, beyond the step's own error. It is log-normal.
struct TeamGap {
  double median = 1;
  double spread = 0;  // The standard deviation of its logarithm.
};

/// By how much the scenario knew of the run.
struct TeamGaps {
  TeamGap measured;
  TeamGap described;
  TeamGap one_guess;
  TeamGap two_guesses;

  static constexpr std::array by_guesses{&TeamGaps::described, &TeamGaps::one_guess, &TeamGaps::two_guesses};
};

/// A kind of job that the user measured and fitted.
struct OwnRun {
  std::string gpu;
  double parameters = 0;
  bool experts = false;

  static OwnRun of(const GpuSpec& gpu, const JobSpec& job);
  bool operator==(const OwnRun&) const = default;
};

/// A change to a scenario that explains the user's runs in place of the fit.
struct StoredCause {
  std::string summary;
  std::vector<std::string> sets;
};

/// Of the mechanisms that constants are fitted to.
inline constexpr int step_revision = 2;

/// How far the constants held on runs that the fit had not seen, and what those runs covered.
struct Validation {
  double error_band = 0;
  std::vector<Architecture> architectures;
  int gpus = 0;
  int tensor = 0;
  int pipeline = 0;
  int context = 0;
  int sequence_length = 0;
  int experts = 0;
  Bandwidth slowest_network{1e30};
  BandFactors band_factors;
  std::vector<std::string> gpu_kinds;
  std::vector<std::string> features;
  int revision = step_revision;
  PairBands pair_bands;
  std::vector<OwnRun> own_runs;
  std::vector<StoredCause> rival_causes;
};

/// Every fitted constant. The catalog's `default` preset holds the values in use.
struct Calibration {
  static constexpr std::string_view preset_family = "calibration";
  ComputeConstants compute;
  NetworkConstants network;
  Validation validated;
  TeamGaps teams;
};

void describe(OwnRun& run, Fields& field);
void describe(StoredCause& cause, Fields& field);
void describe(PairBands& bands, Fields& field);
void describe(TeamGap& gap, Fields& field);
void describe(TeamGaps& gaps, Fields& field);
void describe(BandFactors& factors, Fields& field);
void describe(Validation& validation, Fields& field);
void describe(Calibration& calibration, Fields& field);

/// By generation, peak, memory bandwidth and power.
std::string kind_of_gpu(const GpuSpec& gpu);

/// Widens what was validated to take in a measured run.
void cover(Validation& validated, const ClusterSpec& cluster, const JobSpec& job);

/// The ways in which a transformer's job lies outside it, each as a few words.
std::vector<std::string> uncovered(const Validation& validated, const ClusterSpec& cluster,
                                   const JobSpec& job);

}  // namespace clustersim
