#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "models/compute/compute_constants.hpp"
#include "models/compute/node_spec.hpp"
#include "models/network/cluster_spec.hpp"
#include "models/network/network_constants.hpp"
#include "models/workload/job_spec.hpp"

namespace clustersim {

/// The error bands of four kinds of job, over that of all.
struct BandFactors {
  double dense = 1;
  double dense_narrow = 1;  // In a format under 16 bits.
  double experts = 1;
  double experts_narrow = 1;

  static double BandFactors::* of(const JobSpec& job);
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
};

/// Every fitted constant. The catalog's `default` preset holds the values in use.
struct Calibration {
  static constexpr std::string_view preset_family = "calibration";
  ComputeConstants compute;
  NetworkConstants network;
  Validation validated;
};

void describe(BandFactors& factors, Fields& field);
void describe(Validation& validation, Fields& field);
void describe(Calibration& calibration, Fields& field);

/// Widens what was validated to take in a measured run.
void cover(Validation& validated, const ClusterSpec& cluster, const JobSpec& job);

/// The ways in which a transformer's job lies outside it, each as a few words.
std::vector<std::string> uncovered(const Validation& validated, const ClusterSpec& cluster,
                                   const JobSpec& job);

}  // namespace clustersim
