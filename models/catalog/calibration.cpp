#include "models/catalog/calibration.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {

void describe(OwnRun& run, Fields& field) {
  field(run.gpu, {.key = "gpu", .help = "As in gpu_kinds.", .required = true});
  field(run.parameters, {"parameters", "Of its model."});
  field(run.experts, {"experts", "Whether that has any."});
}

void describe(StoredCause& cause, Fields& field) {
  field(cause.summary, {.key = "summary", .help = "In words.", .required = true});
  field(cause.sets, {"set", "As PATH=VALUE, over the catalog's constants."});
}

void describe(PairBands& bands, Fields& field) {
  field(bands.same_gpu, {"same_gpu", "On one kind of GPU."});
  field(bands.other_gpu, {"other_gpu", "On two."});
}

void describe(TeamGap& gap, Fields& field) {
  field(gap.median, {.key = "median", .help = "Real over simulated time.", .min = 0.1, .max = 10});
  field(gap.spread, {.key = "spread", .help = "The standard deviation of its logarithm.", .max = 2});
}

void describe(TeamGaps& gaps, Fields& field) {
  field(gaps.measured, {"measured", "Calibrated on the user's own run."});
  field(gaps.described, {"described", "The user gave the layout and the stack."});
  field(gaps.one_guess, {"one_guess", "One of the two is under `assumed`."});
  field(gaps.two_guesses, {"two_guesses", "Both are."});
}

void describe(BandFactors& factors, Fields& field) {
  field(factors.dense, {"dense", "Dense models in 16 bits."});
  field(factors.dense_narrow, {"dense_narrow", "Dense models in a narrower format."});
  field(factors.experts, {"experts", "Mixtures of experts in 16 bits."});
  field(factors.experts_narrow, {"experts_narrow", "Mixtures of experts in a narrower format."});
  field(factors.generation, {"generation", "Jobs that only generate."});
  field(factors.rl, {"rl", "Rounds of RL."});
}

void describe(Validation& validation, Fields& field) {
  field(validation.error_band,
        {"error_band", "The relative error in step time that two in three held-out runs stay within."});
  field(validation.architectures, {"architectures", "Of the GPUs that ran them."});
  field(validation.gpus, {"gpus", "The most in any of them."});
  field(validation.tensor, {"tensor", "The widest tensor group."});
  field(validation.pipeline, {"pipeline", "The most stages."});
  field(validation.context, {"context", "The widest context group."});
  field(validation.sequence_length, {"sequence_length", "The longest."});
  field(validation.experts, {"experts", "The most in a layer."});
  field(validation.slowest_network, {"slowest_network", "The least fabric bandwidth that a GPU had."});
  field(validation.band_factors, {"band_factors", "The band of each kind of job, over `error_band`."});
  field(validation.gpu_kinds, {"gpu_kinds", "The GPUs, by generation, peak, memory bandwidth and power."});
  field(validation.features, {"features", "The formats, kinds of layer and techniques."});
  field(
      validation.pair_bands,
      {"pair_bands", "How far apart the held-out errors of two runs of a model are, in two pairs of three."});
  field(validation.own_runs,
        {"own_runs", "The user's own that were fitted. A job like one counts as measured."});
  field(validation.rival_causes, {"rival_causes", "What else would explain those runs; results warn of it."});
  field(validation.revision,
        {.key = "revision",
         .help = "Of the step's mechanisms when the constants were fitted; an older one warns.",
         .min = 1,
         .max = step_revision});
}

void describe(Calibration& calibration, Fields& field) {
  field(calibration.compute, {"compute", "Constants of kernels, the host and overlap."});
  field(calibration.network, {"network", "Constants of links and collectives."});
  field(calibration.validated,
        {"validated", "Past these, a result carries a warning and twice the error band."});
  field(calibration.teams,
        {"teams", "The forecast's allowance for how far real runs fall short of simulated ones."});
}

}  // namespace clustersim
