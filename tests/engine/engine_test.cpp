#include "sim/engine/engine.hpp"

#include <array>
#include <map>
#include <numeric>
#include <stdexcept>
#include <vector>

#include <catch2/catch.hpp>

#include "sim/engine/random_stream.hpp"
#include "sim/engine/waits.hpp"

namespace clustersim {
namespace {

struct Log {
  Engine engine;
  std::vector<std::uint32_t> order;
  std::map<std::uint32_t, double> times;

  void note(std::uint32_t what) {
    order.push_back(what);
    times[what] = engine.now().si;
  }
  Callback noting(std::uint32_t what) { return call<&Log::note>(this, what); }
};

TEST_CASE("events run by time and then in the order scheduled, through moves and cancels", "[engine]") {
  RandomStream random(1, "events");
  Log log;
  std::vector<EventId> events;
  std::map<std::uint32_t, std::pair<std::uint64_t, int>> due;
  for (int turn = 0; turn < 3000; ++turn) {
    const std::uint64_t second = random.below(40);
    const Seconds delay{static_cast<double>(second)};
    const auto some = static_cast<std::uint32_t>(random.below(events.size() + 1));
    if (const std::uint64_t kind = random.below(4); kind < 2 || some == events.size()) {
      due[static_cast<std::uint32_t>(events.size())] = {second, turn};
      events.push_back(log.engine.after(delay, log.noting(static_cast<std::uint32_t>(events.size()))));
    } else if (kind == 2) {
      log.engine.cancel(events[some]);  // Often stale, and its slot another's.
      due.erase(some);
    } else if (due.contains(some)) {
      log.engine.move(events[some], delay);
      due[some] = {second, turn};
    }
  }
  std::vector<std::uint32_t> expected;
  expected.reserve(due.size());
  for (const auto& [event, when] : due) expected.push_back(event);
  std::ranges::sort(expected, {}, [&](std::uint32_t event) { return due[event]; });
  log.engine.run();
  CHECK(log.order == expected);
}

TEST_CASE("time rounds up to a nanosecond, and a span too long never comes", "[engine]") {
  CHECK(to_ticks(Seconds{0.1 + 0.2}) == Ticks{300'000'000});
  CHECK(to_ticks(Seconds{1.2e-9}) == Ticks{2});
  CHECK(to_ticks(Seconds{unlimited}) == never);
  CHECK_THROWS_AS(to_ticks(Seconds{-1}), std::logic_error);
  Log log;
  log.engine.after(years(10), log.noting(1));
  log.engine.after(years(500), log.noting(2));
  log.engine.run();
  CHECK(log.order == std::vector<std::uint32_t>{1});
  CHECK(log.engine.now() == years(10));
}

TEST_CASE("six flows on three links finish when exact water-filling says", "[engine]") {
  Log log;
  const ResourceId a = log.engine.add_resource(10);
  const ResourceId b = log.engine.add_resource(4);
  const ResourceId c = log.engine.add_resource(7);
  const std::vector<std::vector<Use>> routes{{{a}, {b}}, {{a}}, {{b}, {c}}, {{c}}, {{a}, {c}}, {{b}}};
  const std::array sizes{4.0, 35.0, 8.0, 17.0, 10.0, 12.0};
  const std::array finishes{3.0, 4.9, 5.0, 5.0, 3.6, 6.0};
  for (std::uint32_t flow = 0; flow < 6; ++flow)
    log.engine.start(sizes[flow], routes[flow], unlimited, log.noting(flow));
  log.engine.run();
  for (std::uint32_t flow = 0; flow < 6; ++flow)
    CHECK(log.times[flow] == Approx(finishes[flow]).margin(1e-8));
  CHECK(log.engine.usage(b).saturated.si == Approx(6));
  CHECK(log.engine.usage(b).peak_load == Approx(4));
}

TEST_CASE("an activity with no work, no limit or no capacity ends as it should", "[engine]") {
  Log log;
  const std::vector<Use> shut{{log.engine.add_resource(0)}};
  log.engine.start(0, shut, unlimited, log.noting(0));
  log.engine.start(5, {}, unlimited, log.noting(1));
  const ActivityId stuck = log.engine.start(5, shut, unlimited, log.noting(2));
  const ActivityId standing = log.engine.start(unlimited, {}, 3, log.noting(3));
  log.engine.after(Seconds{7}, {});
  log.engine.run();
  CHECK(log.times == std::map<std::uint32_t, double>{{0, 0}, {1, 0}});
  CHECK(log.engine.remaining(stuck) == 5);
  log.engine.set_capacity(shut[0].resource, 2.5);
  log.engine.run();
  CHECK(log.times[2] == 9);
  CHECK(log.engine.rate(standing) == 3);
  CHECK_FALSE(log.engine.running(stuck));
}

TEST_CASE("a change made just as an activity finishes does not hold it back", "[engine]") {
  struct Shutter {
    Engine* engine;
    ResourceId link;
    void shut() const {
      engine->set_capacity(link, 0);
      engine->load(link);
    }
  };
  Log log;
  const std::vector<Use> link{{log.engine.add_resource(1.0 / 49)}};
  Shutter shutter{&log.engine, link[0].resource};
  log.engine.after(Seconds{49}, call<&Shutter::shut>(&shutter));
  log.engine.start(1, link, unlimited, log.noting(1));
  log.engine.run();
  CHECK(log.times == std::map<std::uint32_t, double>{{1, 49}});
}

/// Starts activities at random times, and cancels, recaps or abandons some.
Task churn(Engine* engine, RandomStream* random, std::vector<double>* carried) {
  for (int turn = 0; turn < 25; ++turn) {
    co_await Sleep(*engine, {random->exponential(1)});
    std::vector<Use> uses(2);
    for (Use& use : uses)
      use = {static_cast<ResourceId>(random->below(carried->size())), 0.5 + random->uniform()};
    const double work = random->exponential(3);
    const ActivityId activity = engine->start(work, uses, 0.2 + random->exponential(2), {});
    co_await Sleep(*engine, {random->exponential(1)});
    if (engine->running(activity)) engine->set_cap(activity, 0.2 + random->exponential(2));
    engine->set_capacity(uses[0].resource, 1 + random->uniform());
    co_await Sleep(*engine, {random->exponential(1)});
    const bool cancels = engine->running(activity) && random->below(3) == 0;
    const double done = work - (cancels ? engine->remaining(activity) : 0);
    if (cancels) engine->cancel(activity);
    for (const Use& use : uses) (*carried)[use.resource] += done * use.weight;
  }
}

TEST_CASE("resources carry exactly the work that activities did", "[engine]") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Engine engine;
    RandomStream random(seed, "churn");
    std::vector<double> carried(4);
    for (std::size_t count = 0; count < carried.size(); ++count) engine.add_resource(2);
    std::array<Task, 5> tasks;
    for (Task& task : tasks) (task = churn(&engine, &random, &carried)).start();
    engine.run();
    for (ResourceId resource = 0; resource < carried.size(); ++resource) {
      CHECK(engine.usage(resource).carried == Approx(carried[resource]).epsilon(1e-7));
      CHECK(engine.usage(resource).peak_load <= 2 * (1 + 1e-9));
      CHECK(engine.load(resource) == 0);
    }
  }
}

TEST_CASE("unequal activities on one link finish as processor sharing says", "[engine]") {
  Log log;
  const std::vector<Use> link{{log.engine.add_resource(4)}};
  constexpr std::uint32_t count = 50;
  const auto size_of = [](std::uint32_t name) { return 1 + name * 7 % count; };
  for (std::uint32_t name = 0; name < count; ++name)
    log.engine.start(size_of(name), link, unlimited, log.noting(name));
  log.engine.run();
  for (std::uint32_t name = 0; name < count; ++name) {
    double carried = 0;
    for (std::uint32_t other = 0; other < count; ++other) carried += std::min(size_of(name), size_of(other));
    CHECK(log.times[name] == Approx(carried / 4).margin(1e-7));
  }
}

/// Starts, recaps and cancels activities on a few routes. A resource of its own keeps each one `apart` from
/// every bundle, and limits nothing.
std::map<std::uint32_t, double> crowd_finishes(std::uint64_t seed, bool apart) {
  Log log;
  RandomStream random(seed, "uplinks");
  const std::array links{log.engine.add_resource(3), log.engine.add_resource(5)};
  const std::array<std::vector<Use>, 3> routes{{{{links[0]}}, {{links[1], 2}}, {{links[0]}, {links[1]}}}};
  const std::array caps{unlimited, unlimited, 0.25};
  std::vector<ActivityId> started;
  for (std::uint32_t name = 0; name < 100; ++name) {
    std::vector<Use> uses = routes[random.below(3)];
    if (apart) uses.push_back({log.engine.add_resource(1e6)});
    const double work = random.exponential(2);
    started.push_back(log.engine.start(work, uses, caps[random.below(3)], log.noting(name)));
    const ActivityId recapped = started[random.below(started.size())];
    const double cap = caps[random.below(3)];
    if (log.engine.running(recapped)) log.engine.set_cap(recapped, cap);
    if (name % 5 == 0) log.engine.cancel(started[random.below(started.size())]);
    if (random.below(3) == 0) continue;
    const Ticks pause = to_ticks({random.exponential(0.3)});
    log.engine.after(pause, {});
    log.engine.run(log.engine.ticks() + pause);
  }
  log.engine.run();
  return log.times;
}

TEST_CASE("activities finish at the same times in bundles as apart", "[engine]") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const auto bundled = crowd_finishes(seed, false);
    const auto apart = crowd_finishes(seed, true);
    REQUIRE(bundled.size() == apart.size());
    for (const auto& [name, time] : apart) CHECK(bundled.at(name) == Approx(time).epsilon(1e-7));
  }
}

TEST_CASE("the queue keeps the order of a sorted list as events tie, move and go", "[engine]") {
  RandomStream random(1, "queue");
  EventQueue queue;
  std::multimap<Ticks, std::uint32_t> expected;  // It keeps equal keys in the order of their insertion.
  std::vector<EventId> events;
  for (int turn = 0; turn < 5000; ++turn) {
    const Ticks time{random.below(turn % 1000 < 500 ? 5 : 300)};
    const std::uint64_t action = expected.empty() ? 0 : random.below(9);
    if (action < 4) {
      const auto name = static_cast<std::uint32_t>(events.size());
      events.push_back(queue.schedule(time, {.argument = name}));
      expected.emplace(time, name);
      continue;
    }
    const auto chosen =
        std::next(expected.begin(), action < 6 ? 0 : static_cast<int>(random.below(expected.size())));
    const std::uint32_t name = chosen->second;
    REQUIRE(queue.time_of(events[name]) == chosen->first);
    expected.erase(chosen);
    if (action < 6) {
      REQUIRE(queue.pop().argument == name);
    } else if (action == 6) {
      queue.cancel(events[name]);
    } else {
      queue.move(events[name], time);
      expected.emplace(time, name);
    }
    REQUIRE(queue.empty() == expected.empty());
  }
}

Task transfer(Log* log, ResourceId link, std::uint32_t name) {
  const std::array uses{Use{link}};
  co_await Perform(log->engine, 10, uses);
  log->note(name);
}

Task nested(Log* log, ResourceId link, std::uint32_t name) { co_await transfer(log, link, name); }

Task cancel_after(Engine* engine, Seconds delay, Task* victim) {
  co_await Sleep(*engine, delay);
  *victim = {};
}

TEST_CASE("destroying a task withdraws all that it awaits", "[engine]") {
  Log log;
  const ResourceId link = log.engine.add_resource(2);
  Task doomed = nested(&log, link, 1);
  const Task kept = nested(&log, link, 2);
  const Task canceller = cancel_after(&log.engine, {4}, &doomed);
  doomed.start();
  kept.start();
  canceller.start();
  log.engine.run();
  CHECK(log.times == std::map<std::uint32_t, double>{{2, 7}});
  CHECK(kept.done());
}

Task listen(Log* log, Signal* signal, std::uint32_t name) {
  co_await signal->wait();
  log->note(name);
}

TEST_CASE("a signal wakes its waiters in order, but not one destroyed before it runs", "[engine]") {
  Log log;
  Signal signal(log.engine);
  std::array<Task, 4> tasks;
  for (std::uint32_t name = 0; name < 4; ++name) (tasks[name] = listen(&log, &signal, name)).start();
  tasks[0] = {};
  signal.notify();
  tasks[2] = {};
  log.engine.run();
  CHECK(log.order == std::vector<std::uint32_t>{1, 3});
}

Task failing(Engine* engine) {
  co_await Sleep(*engine, {1});
  throw Infeasible("full");
}

Task awaiting(Engine* engine) { co_await failing(engine); }

TEST_CASE("a task's error reaches whoever runs the engine", "[engine]") {
  Engine engine;
  const Task task = awaiting(&engine);
  task.start();
  CHECK_THROWS_AS(engine.run(), Infeasible);
}

TEST_CASE("random streams depend on seed, name and index alone, and have their means", "[engine]") {
  const auto first = [](std::uint64_t seed, const char* name, std::uint64_t index) {
    return RandomStream(seed, name, index).uniform();
  };
  CHECK(first(1, "a", 0) == first(1, "a", 0));
  for (const double other : {first(2, "a", 0), first(1, "b", 0), first(1, "a", 1), first(0, "a", 1),
                             first(1 + (1ULL << 32), "a", 0)}) {
    CHECK(other != first(1, "a", 0));
  }
  RandomStream random(7, "moments");
  const auto mean = [](auto draw) {
    double sum = 0;
    for (int count = 0; count < 20'000; ++count) sum += draw();
    return sum / 20'000;
  };
  CHECK(mean([&] { return random.uniform(); }) == Approx(0.5).epsilon(0.02));
  CHECK(mean([&] { return static_cast<double>(random.below(5)); }) == Approx(2).epsilon(0.02));
  CHECK(mean([&] { return random.exponential(3); }) == Approx(3).epsilon(0.03));
  CHECK(mean([&] { return std::pow(random.normal(1, 2), 2); }) == Approx(5).epsilon(0.04));
  CHECK(mean([&] { return random.weibull(0.5, 3); }) == Approx(6).epsilon(0.06));
}

}  // namespace
}  // namespace clustersim
