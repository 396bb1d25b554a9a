#include "models/workload/generation/lengths.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <boost/math/special_functions/erf.hpp>

#include "models/units/lists.hpp"

namespace clustersim {

std::vector<int> response_lengths(const GenerationSpec& generation, const GenerationConstants& constants,
                                  int count) {
  const double spread = generation.response_spread.value_or(constants.response_spread);
  const double sigma = std::sqrt(std::log1p(spread * spread));
  const double longest = *generation.max_response_tokens - 1;  // Every response has its first token.
  std::vector<double> shape(count);
  for (int place = 0; place < count; ++place)
    shape[place] =
        std::exp(sigma * std::numbers::sqrt2 * boost::math::erf_inv((2 * place + 1.0) / count - 1));

  // The longest are cut one by one, and the others share the tokens that are left.
  double tokens = (generation.response_tokens - 1) * count;
  double uncut = summed(shape);
  for (int last = count - 1; last > 0 && shape[last] * tokens > longest * uncut; --last) {
    tokens -= longest;
    uncut -= shape[last];
  }
  double owed = 0;
  return mapped(shape, [&](double share) {
    owed += std::min(longest, share * tokens / uncut);
    const double length = std::clamp(std::round(owed), 0.0, longest);
    owed -= length;
    return static_cast<int>(length) + 1;
  });
}

}  // namespace clustersim
