#include "sim/components/generation/batching.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

namespace clustersim {
namespace {

/// No more prompts join a pass that has so many tokens: vLLM's max_num_batched_tokens.
constexpr double tokens_a_pass = 8192;
/// The share of the cache that must be left when a response joins, lest it be evicted at once.
constexpr double watermark = 0.01;

class Batcher {
 public:
  Batcher(const Requests& requests, const BatchLimits& limits, const AttentionTimes& attention,
          const PassTime& pass_time)
      : requests_(requests),
        limits_(limits),
        attention_(attention),
        pass_time_(pass_time),
        left_(requests.lengths.begin(), requests.lengths.end()),
        ends_(left_.size()),
        sharing_(left_.size() / requests.samples_per_prompt + 2) {}

  BatchingOutcome run(bool skip) {
    while (!running_.empty() || has_waiting()) {
      while (running_.size() > 1 && passes_with_room() < 1) evict_newest();
      const Seconds prefilling = admit();
      const bool jumps = skip && prefilled_ == 0;
      decode(jumps ? std::clamp(passes_with_room(), 1.0, by_end_.begin()->first - passes_) : 1);
      outcome_.time += prefilling;
      while (!by_end_.empty() && by_end_.begin()->first == passes_) leave(by_end_.begin()->second);
    }
    return outcome_;
  }

 private:
  [[nodiscard]] bool has_waiting() const { return !evicted_.empty() || fresh_ < std::ssize(left_); }
  [[nodiscard]] double batch() const { return static_cast<double>(running_.size()); }
  [[nodiscard]] int generated(int response) const { return requests_.lengths[response] - left_[response]; }
  /// Responses to one prompt share its cache, and only the first computes it.
  int& sharing_prompt(int response) {
    return sharing_[(requests_.first % requests_.samples_per_prompt + response) /
                    requests_.samples_per_prompt];
  }
  [[nodiscard]] double tokens_held(int response) const {
    return limits_.reserves ? requests_.longest_allowed : generated(response);
  }
  [[nodiscard]] Bytes cached(double more_tokens = 0, double more_responses = 0) const {
    return limits_.per_token * (held_ + more_tokens) + limits_.per_response * (batch() + more_responses);
  }
  [[nodiscard]] double passes_with_room() const {
    if (limits_.reserves || limits_.per_token == Bytes{}) return unlimited;
    return std::floor(
        (std::floor((limits_.cache - limits_.per_response * batch()) / limits_.per_token) - held_) / batch());
  }

  /// Returns the time of the prompts' attention.
  Seconds admit() {
    Seconds attending;
    prefilled_ = 0;
    while (has_waiting() && batch() < limits_.most_responses && prefilled_ < tokens_a_pass) {
      const int response = evicted_.empty() ? fresh_ : *evicted_.begin();
      const double prompt = sharing_prompt(response) == 0 ? requests_.prompt_tokens : 0;
      const double growth = limits_.reserves ? 0 : batch() + 1;
      if (!running_.empty() && cached(prompt + tokens_held(response) + growth, 1) >
                                   limits_.cache * (limits_.reserves ? 1 : 1 - watermark)) {
        outcome_.cache_was_full = true;
        break;
      }
      if (evicted_.erase(response) == 0) ++fresh_;
      const double context = requests_.prompt_tokens + generated(response);
      const double computed = prompt + generated(response);
      attending += attention_.per_prefilled_square * (context * context - std::pow(context - computed, 2));
      prefilled_ += computed;
      ++sharing_prompt(response);
      held_ += prompt + tokens_held(response);
      context_ += context;
      ends_[response] = passes_ + left_[response];
      running_.insert(response);
      by_end_.emplace(ends_[response], response);
    }
    outcome_.prefilled += prefilled_;
    return attending;
  }

  /// The context grows by a token a response with each pass, so the passes' times are an arithmetic series.
  void decode(double passes) {
    const double size = batch();
    outcome_.time += (pass_time_(size + prefilled_, size) + attention_.per_response * size +
                      attention_.per_cached_token * (context_ + size * (passes - 1) / 2)) *
                     passes;
    passes_ += passes;
    context_ += size * passes;
    if (!limits_.reserves) held_ += size * passes;
    outcome_.tokens += size * passes;
    outcome_.largest_batch = std::max(outcome_.largest_batch, static_cast<int>(size));
    outcome_.most_cached = std::max(outcome_.most_cached, cached());
  }

  void leave(int response) {
    by_end_.erase({ends_[response], response});
    running_.erase(response);
    left_[response] = static_cast<int>(ends_[response] - passes_);
    context_ -= requests_.prompt_tokens + generated(response);
    held_ -= tokens_held(response) + (--sharing_prompt(response) == 0 ? requests_.prompt_tokens : 0);
  }

  void evict_newest() {
    const int response = *running_.rbegin();
    leave(response);
    evicted_.insert(response);
    ++outcome_.evictions;
    outcome_.cache_was_full = true;
  }

  const Requests& requests_;
  const BatchLimits& limits_;
  const AttentionTimes& attention_;
  const PassTime& pass_time_;

  // By response. The first is up to date only while it does not run.
  std::vector<int> left_;
  std::vector<double> ends_;
  std::vector<int> sharing_;  // By prompt.
  std::set<int> running_;
  std::set<std::pair<double, int>> by_end_;
  std::set<int> evicted_;
  int fresh_ = 0;  // The first that has never run.

  double passes_ = 0;
  double held_ = 0;       // Tokens in the cache, or reserved there.
  double context_ = 0;    // Tokens that the next pass attends to.
  double prefilled_ = 0;  // In the next pass.
  BatchingOutcome outcome_;
};

}  // namespace

BatchingOutcome run_batches(const Requests& requests, const BatchLimits& limits,
                            const AttentionTimes& attention, const PassTime& pass_time, bool skip) {
  return Batcher(requests, limits, attention, pass_time).run(skip);
}

}  // namespace clustersim
