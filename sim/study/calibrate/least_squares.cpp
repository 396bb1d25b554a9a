#include "sim/study/calibrate/least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include "sim/engine/parallel.hpp"

namespace clustersim {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// Past this, a residual's cost grows linearly (Huber's loss), so that an odd row cannot drag the fit.
constexpr double huber_corner = 0.03;
constexpr double difference_step = 0.03;
constexpr int jacobians = 4;
constexpr int steps_per_jacobian = 3;
constexpr int no_fold = -1;

class Fit {
 public:
  Fit(const std::vector<Unknown>& unknowns, const std::vector<Observation>& observations,
      const Residual& residual)
      : unknowns_(unknowns),
        observations_(observations),
        residual_(residual),
        at_(VectorXd::Zero(static_cast<Index>(unknowns.size()))),
        prior_(at_),
        residuals_(evaluate([&](int) { return at_; })),
        jacobian_(MatrixXd::Ones(residuals_.size(), at_.size())) {
    for (Index index = 0; index < at_.size(); ++index)
      prior_[index] = std::pow(unknowns[index].prior_deviation, -2);
  }

  [[nodiscard]] const VectorXd& at() const { return at_; }
  [[nodiscard]] const VectorXd& residuals() const { return residuals_; }

  /// The residuals, each at its fold's point.
  VectorXd evaluate(const std::function<VectorXd(int)>& point_of) const {
    VectorXd values(static_cast<Index>(observations_.size()));
    parallel_for(observations_.size(), [&](std::size_t row) {
      const VectorXd point = point_of(observations_[row].fold);
      values[static_cast<Index>(row)] = residual_(row, {point.begin(), point.end()});
    });
    return values;
  }

  /// With `all` false, what had no effect the last time is taken to have none.
  void differentiate(bool all, const std::function<void()>& count_one) {
    parallel_for(observations_.size(), [&](std::size_t number) {
      const auto row = static_cast<Index>(number);
      for (Index column = 0; column < at_.size(); ++column) {
        count_one();
        if (!all && jacobian_(row, column) == 0) continue;
        Point moved(at_.begin(), at_.end());
        const double step =
            moved[column] + difference_step <= unknowns_[column].max ? difference_step : -difference_step;
        moved[column] += step;
        jacobian_(row, column) = (residual_(number, moved) - residuals_[row]) / step;
      }
    });
  }

  /// Goes towards the linear model's best point, as far as that truly helps.
  bool improve() {
    const VectorXd target = linear_best(no_fold);
    for (const double share : {1.0, 0.5, 0.2}) {
      const VectorXd point = at_ + share * (target - at_);
      const VectorXd values = evaluate([&](int) -> const VectorXd& { return point; });
      if (cost(point, values) >= cost(at_, residuals_)) continue;
      const bool much = cost(point, values) < 0.995 * cost(at_, residuals_);
      at_ = point;
      residuals_ = values;
      return much;
    }
    return false;
  }

  /// Iteratively reweighted least squares on the linear model; coordinate descent keeps the bounds.
  [[nodiscard]] VectorXd linear_best(int without) const {
    VectorXd point = at_;
    for (int round = 0; round < 15; ++round) {
      const VectorXd weights = robust_weights(residuals_ + jacobian_ * (point - at_), without);
      const MatrixXd normal = normal_matrix(weights);
      const VectorXd right = jacobian_.transpose() * weights.cwiseProduct(jacobian_ * at_ - residuals_);
      for (int sweep = 0; sweep < 200; ++sweep) {
        for (Index index = 0; index < point.size(); ++index) {
          const double free =
              point[index] + (right[index] - normal.col(index).dot(point)) / normal(index, index);
          point[index] = std::clamp(free, unknowns_[index].min, unknowns_[index].max);
        }
      }
    }
    return point;
  }

  [[nodiscard]] VectorXd deviations() const {
    const MatrixXd normal = normal_matrix(robust_weights(residuals_, no_fold));
    return MatrixXd(normal.llt().solve(MatrixXd::Identity(at_.size(), at_.size()))).diagonal().cwiseSqrt();
  }

 private:
  [[nodiscard]] VectorXd robust_weights(const VectorXd& values, int without) const {
    VectorXd weights(values.size());
    for (Index row = 0; row < values.size(); ++row) {
      const Observation& observation = observations_[row];
      weights[row] = observation.fold == without
                         ? 0
                         : observation.weight * huber_corner / std::max(huber_corner, std::abs(values[row]));
    }
    return weights;
  }

  [[nodiscard]] MatrixXd normal_matrix(const VectorXd& weights) const {
    MatrixXd normal = jacobian_.transpose() * weights.asDiagonal() * jacobian_;
    normal.diagonal() += prior_;
    return normal;
  }

  [[nodiscard]] double cost(const VectorXd& point, const VectorXd& values) const {
    double sum = prior_.dot(point.cwiseAbs2());
    for (Index row = 0; row < values.size(); ++row) {
      const double size = std::abs(values[row]);
      sum += observations_[row].weight *
             (size < huber_corner ? size * size : huber_corner * (2 * size - huber_corner));
    }
    return sum;
  }

  const std::vector<Unknown>& unknowns_;
  const std::vector<Observation>& observations_;
  const Residual& residual_;
  VectorXd at_;
  VectorXd prior_;  // Inverse variances.
  VectorXd residuals_;
  MatrixXd jacobian_;
};

Point listed(const VectorXd& values) { return {values.begin(), values.end()}; }

}  // namespace

Solution fit_least_squares(const std::vector<Unknown>& unknowns, const std::vector<Observation>& observations,
                           const Residual& residual,
                           const std::function<void(std::size_t, std::size_t)>& progress) {
  const std::size_t all = jacobians * observations.size() * unknowns.size();
  std::size_t done = 0;
  std::mutex counting;
  const auto count_one = [&] {
    const std::scoped_lock lock(counting);
    progress(++done, all);
  };
  progress(done, all);
  Fit fit(unknowns, observations, residual);
  Solution solution{.before = listed(fit.residuals())};
  for (int round = 0; round < jacobians; ++round) {
    fit.differentiate(round < 2, count_one);
    int steps = 0;
    while (steps < steps_per_jacobian && fit.improve()) ++steps;
    if (steps == 0) break;
  }
  progress(all, all);
  solution.best = listed(fit.at());
  solution.after = listed(fit.residuals());
  solution.deviations = listed(fit.deviations());

  // Each fold is left out of the last linear model, and then simulated at the point that this gives.
  const int folds = std::ranges::max(observations, {}, &Observation::fold).fold + 1;
  if (folds == 1) return solution;
  std::vector<VectorXd> points(folds);
  parallel_for(folds, [&](std::size_t fold) { points[fold] = fit.linear_best(static_cast<int>(fold)); });
  solution.held_out = listed(fit.evaluate([&](int fold) { return points[fold]; }));
  return solution;
}

}  // namespace clustersim
