#include "models/reliability/run_span.hpp"

#include <cmath>

namespace clustersim {

std::optional<double> steps_in(const TargetSpec& amount, const JobSpec& job) {
  // A quotient that is whole but for its last bits takes no further step.
  const auto whole = [](double steps) {
    return std::abs(steps - std::round(steps)) < steps * 1e-13 ? std::round(steps) : std::ceil(steps);
  };
  if (amount.steps) return whole(amount.steps->value);
  if (amount.samples) return whole(amount.samples->value / job.samples_per_step());
  if (amount.tokens) return whole(amount.tokens->value / *job.tokens_per_step());
  if (amount.epochs) return whole(*amount.epochs * *job.samples_per_epoch() / job.samples_read_per_step());
  return std::nullopt;
}

RunSpan span_of(const JobSpec& job) {
  const TargetSpec completed = job.completed.value_or(TargetSpec{});
  RunSpan span{.first_step = steps_in(completed, job).value_or(0)};
  span.resumed = span.first_step > 0 || completed.duration > Seconds{};
  if (job.target.duration) {
    span.duration = *job.target.duration - completed.duration.value_or(Seconds{});
  } else {
    span.steps = steps_in(job.target, job).value_or(default_target_steps) - span.first_step;
  }
  return span;
}

}  // namespace clustersim
