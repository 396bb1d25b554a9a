#include "models/catalog/calibration.hpp"

#include "models/fields/fields.hpp"

namespace clustersim {

void describe(OwnRun& run, Fields& field) {
  field(run.gpu, {.key = "gpu", .help = "The GPU, named as in `gpu_kinds`.", .required = true});
  field(run.parameters, {"parameters", "The model's parameter count."});
  field(run.experts, {"experts", "Whether the model is a mixture of experts."});
}

void describe(StoredCause& cause, Fields& field) {
  field(cause.summary, {.key = "summary", .help = "The cause, in words.", .required = true});
  field(cause.sets, {"set", "The cause as PATH=VALUE overrides, applied with the catalog's constants."});
}

void describe(PairBands& bands, Fields& field) {
  field(bands.same_gpu, {"same_gpu", "For two runs on the same kind of GPU."});
  field(bands.other_gpu, {"other_gpu", "For two runs on different kinds of GPU."});
}

void describe(TeamGap& gap, Fields& field) {
  field(gap.median,
        {.key = "median", .help = "Median ratio of real to simulated time.", .min = 0.1, .max = 10});
  field(gap.spread,
        {.key = "spread", .help = "Standard deviation of the logarithm of that ratio.", .max = 2});
}

void describe(TeamGaps& gaps, Fields& field) {
  field(gaps.measured, {"measured", "For a job calibrated on the user's own run."});
  field(gaps.described, {"described", "For a job whose parallel layout and software stack the user gave."});
  field(gaps.one_guess,
        {"one_guess", "For a job with one of the layout and the stack listed under `assumed`."});
  field(gaps.two_guesses,
        {"two_guesses", "For a job with both the layout and the stack listed under `assumed`."});
}

void describe(BandFactors& factors, Fields& field) {
  field(factors.dense, {"dense", "Dense models in 16-bit precision."});
  field(factors.dense_narrow, {"dense_narrow", "Dense models in FP8 or FP4."});
  field(factors.experts, {"experts", "Mixture-of-experts models in 16-bit precision."});
  field(factors.experts_narrow, {"experts_narrow", "Mixture-of-experts models in FP8 or FP4."});
  field(factors.generation, {"generation", "Generation-only jobs."});
  field(factors.rl, {"rl", "RL jobs."});
}

void describe(Validation& validation, Fields& field) {
  field(validation.error_band,
        {"error_band", "The relative error in step time that two thirds of held-out runs stay within."});
  field(validation.architectures, {"architectures", "GPU architectures of the validation runs."});
  field(validation.gpus, {"gpus", "The largest GPU count of any validation run."});
  field(validation.tensor, {"tensor", "The largest tensor-parallel size validated."});
  field(validation.pipeline, {"pipeline", "The most pipeline stages validated."});
  field(validation.context, {"context", "The largest context-parallel size validated."});
  field(validation.sequence_length, {"sequence_length", "The longest sequence validated."});
  field(validation.experts, {"experts", "The most experts per layer validated."});
  field(validation.slowest_network, {"slowest_network", "The lowest fabric bandwidth per GPU validated."});
  field(validation.band_factors,
        {"band_factors", "The error band of each kind of job, as a multiple of `error_band`."});
  field(validation.gpu_kinds,
        {"gpu_kinds",
         "The GPUs validated, each named by generation, peak FLOP/s, memory bandwidth and power."});
  field(validation.features, {"features", "The number formats, layer types and techniques validated."});
  field(validation.pair_bands, {"pair_bands",
                                "The difference between the held-out errors of two runs of one model that "
                                "two thirds of pairs stay within."});
  field(validation.own_runs,
        {"own_runs", "The user's own runs that were fitted. The forecast treats a similar job as measured."});
  field(validation.rival_causes,
        {"rival_causes", "Other causes that would also explain those runs. Results warn about them."});
  field(
      validation.revision,
      {.key = "revision",
       .help =
           "Revision of the step model that the constants were fitted to. An older revision gives a warning.",
       .min = 1,
       .max = step_revision});
}

void describe(Calibration& calibration, Fields& field) {
  field(calibration.compute, {"compute", "Constants for kernels, host overhead and overlap."});
  field(calibration.network, {"network", "Constants for links and collectives."});
  field(calibration.validated,
        {"validated",
         "The range of validated jobs. Outside it, a result has a warning and twice the error band."});
  field(
      calibration.teams,
      {"teams", "The forecast's allowance for real runs taking longer than simulated ones (the team gap)."});
}

}  // namespace clustersim
