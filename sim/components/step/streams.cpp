#include "sim/components/step/streams.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "sim/components/step/step_recorder.hpp"

namespace clustersim {
namespace {

bool is_send(Stream stream) { return stream == Stream::to_next || stream == Stream::to_previous; }
bool is_collective(Stream stream) {
  return stream == Stream::layer || stream == Stream::state || stream == Stream::experts;
}

}  // namespace

Streams::Streams(Engine& engine, Fabric& fabric, const RankClasses& ranks,
                 const std::vector<Program>& programs, Callback changed)
    : engine_(engine),
      fabric_(fabric),
      classes_(ranks.classes()),
      changed_(changed),
      queues_(ranks.classes().size()),
      collectives_(ranks.classes().size()) {
  for (const RankClass& rank : ranks.classes()) routes_.emplace_back(programs[rank.stage].traffic.size());
  std::set<Peers> used;
  for (const Program& program : programs) {
    for (const Exchange& traffic : program.traffic) used.insert(traffic.peers);
  }
  for (const Peers peers : used) declare(ranks, peers, programs);
  fabric.seal();
}

void Streams::declare(const RankClasses& ranks, Peers peers, const std::vector<Program>& programs) {
  const bool with_host = is_with_host(peers);
  for (Channel& channel : ranks.channels(peers)) {
    std::optional<ChannelId> id;
    std::map<Exchange, TransferId> transfers;
    for (const int rank : channel.classes) {
      const std::vector<Exchange>& all = programs[classes_[rank].stage].traffic;
      for (std::size_t index = 0; index < all.size(); ++index) {
        const Exchange& traffic = all[index];
        if (traffic.peers != peers) continue;
        if (!id && !with_host) id = fabric_.add_channel(std::exchange(channel.groups, {}));
        const auto [known, added] = transfers.try_emplace(traffic);
        if (added) {
          known->second =
              with_host ? fabric_.add_host_transfer(channel.groups.gpus, peers == Peers::to_host,
                                                    traffic.size * traffic.repeat)
                        : fabric_.add_transfer(*id, traffic.op, traffic.size, traffic.repeat, traffic.fanout);
        }
        routes_[rank][index] = {static_cast<int>(channels_.size()), known->second};
      }
    }
    if (id) {
      meeting_of_.resize(*id + 1);
      meeting_of_.back() = static_cast<int>(channels_.size());
    }
    if (!transfers.empty()) channels_.push_back({std::move(channel.classes), peers});
  }
}

bool Streams::has_layers_to_itself(int rank) const {
  const auto is_own_collective = [&](ChannelId id) {
    const Meeting& other = channels_[meeting_of_[id]];
    return !is_send(other.peers) && std::ranges::count(other.classes, rank) > 0;
  };
  return std::ranges::all_of(routes_[rank], [&](const Route& route) {
    const Meeting& channel = channels_[route.channel];
    if (!is_within_layer(channel.peers)) return true;
    if (channel.classes.size() > 1) return false;
    const std::optional<std::set<ChannelId>> met = fabric_.channels_met_by(route.transfer);
    return met && std::ranges::all_of(*met, is_own_collective);
  });
}

void Streams::begin_step() {
  for (auto& queues : queues_) {
    for (Queue& queue : queues) queue.state = {};
  }
}

void Streams::post(int rank, const Op& op) {
  Queue& posts = queue(rank, op.stream);
  posts.posts.push_back({routes_[rank][op.count], engine_.ticks(), op.time, op.drag});
  ++unfinished_;
  if (posts.state.posted++ == posts.state.finished) arrive(rank, op.stream);
}

double Streams::drag(int rank, double usual) const {
  double most = 0;
  for (const Stream stream : {Stream::layer, Stream::state, Stream::experts}) {
    const Queue& posts = queue(rank, stream);
    if (!posts.under_way) continue;
    const double own = posts.posts[posts.head].drag;
    most = std::max(most, own > 0 ? own : usual);
  }
  return most;
}

Ticks Streams::held_up(int rank, Stream stream) const {
  const Queue& posts = queue(rank, stream);
  return posts.held + engine_.ticks() - posts.held_since.value_or(engine_.ticks());
}

void Streams::arrive(int rank, Stream stream) {
  Queue& posts = queue(rank, stream);
  posts.held_since = engine_.ticks();
  const Posted& first = posts.posts[posts.head];
  Meeting& channel = channels_[first.route.channel];
  if (++channel.arrived < channel.classes.size()) return;
  channel.arrived = 0;
  for (const int member : channel.classes) {
    Queue& joined = queue(member, stream);
    joined.held += engine_.ticks() - *std::exchange(joined.held_since, {});
    joined.under_way = true;
  }
  channel.stream = stream;
  channel.transfer = first.route.transfer;
  if (recorder_) recorder_->transfer_began(channel.classes, stream);
  if (first.delay > Seconds{}) {
    engine_.after(first.delay, call<&Streams::start>(this, first.route.channel));
  } else {
    start(first.route.channel);
  }
  if (!is_collective(stream)) return;
  for (const int member : channel.classes) {
    ++collectives_[member];
    notify(member);
  }
}

void Streams::start(std::uint32_t channel) {
  fabric_.start(channels_[channel].transfer, call<&Streams::finish>(this, channel));
}

void Streams::finish(std::uint32_t channel) {
  const std::vector<int>& members = channels_[channel].classes;
  const Stream stream = channels_[channel].stream;
  if (recorder_) recorder_->transfer_ended(members, stream);
  for (const int rank : members) {
    Queue& posts = queue(rank, stream);
    posts.state.last_posted_at = posts.posts[posts.head++].at;
    posts.under_way = false;
    --unfinished_;
    if (is_collective(stream)) --collectives_[rank];
    if (++posts.state.finished < posts.state.posted) {
      arrive(rank, stream);
    } else {
      posts.posts.clear();
      posts.head = 0;
    }
  }
  for (const int rank : members) notify(rank);
  if (!is_send(stream)) return;
  const RankClass& sender = classes_[members.front()];
  notify(stream == Stream::to_next ? sender.next : sender.previous);
}

}  // namespace clustersim
