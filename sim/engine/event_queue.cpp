#include "sim/engine/event_queue.hpp"

#include <utility>

namespace clustersim {
namespace {

constexpr std::size_t arity = 4;
constexpr Ticks unscheduled{-1};

}  // namespace

EventId EventQueue::schedule(Ticks time, Callback callback) {
  if (free_slot_ == none) {
    free_slot_ = static_cast<std::uint32_t>(slots_.size());
    slots_.push_back({.time = unscheduled});
  }
  const std::uint32_t slot = std::exchange(free_slot_, slots_[free_slot_].next);
  slots_[slot].callback = callback;
  insert(slot, time);
  return {slot, slots_[slot].generation};
}

void EventQueue::move(EventId event, Ticks time) {
  ensure(pending(event), "moved an event that is not pending");
  Slot& moved = slots_[event.slot];
  if (moved.previous != none || moved.next != none) {
    unlink(event.slot);
    return insert(event.slot, time);
  }
  moved.time = unscheduled;
  if (!join_chain(event.slot, time)) return place(moved.position, {time, next_order_++, event.slot});
  erase(moved.position);
}

void EventQueue::cancel(EventId event) {
  if (pending(event)) release(event.slot);
}

Callback EventQueue::pop() {
  if (root_vacant_) fill_root();
  const std::uint32_t slot = heap_.front().slot;
  release(slot);
  return slots_[slot].callback;
}

/// Puts an unscheduled slot behind the event last scheduled for `time`, if that one can still be found.
inline bool EventQueue::join_chain(std::uint32_t slot, Ticks time) {
  const auto hash = static_cast<std::size_t>(static_cast<std::uint64_t>(time.count()) * 0x9e3779b97f4a7c15 >>
                                             (64 - hash_bits));
  const std::uint32_t latest = std::exchange(latest_[hash], slot);
  const bool joins = latest != none && slots_[latest].time == time;
  if (joins) slots_[latest].next = slot;
  slots_[slot].time = time;
  slots_[slot].previous = joins ? latest : none;
  slots_[slot].next = none;
  return joins;
}

inline void EventQueue::insert(std::uint32_t slot, Ticks time) {
  if (join_chain(slot, time)) return;
  const std::size_t position = std::exchange(root_vacant_, false) ? 0 : heap_.size();
  if (position == heap_.size()) heap_.emplace_back();
  place(position, {time, next_order_++, slot});
}

inline void EventQueue::unlink(std::uint32_t slot) {
  Slot& gone = slots_[slot];
  gone.time = unscheduled;
  if (gone.next != none) slots_[gone.next].previous = gone.previous;
  if (gone.previous != none) {
    slots_[gone.previous].next = gone.next;
  } else if (gone.next != none) {
    heap_[gone.position].slot = gone.next;
    slots_[gone.next].position = gone.position;
  } else if (gone.position == 0) {
    heap_.front().time = unscheduled;  // Nothing sifts past it.
    root_vacant_ = true;
  } else {
    erase(gone.position);
  }
}

inline void EventQueue::release(std::uint32_t slot) {
  unlink(slot);
  if (++slots_[slot].generation == 0) slots_[slot].generation = 1;
  slots_[slot].next = std::exchange(free_slot_, slot);
}

inline void EventQueue::erase(std::size_t position) {
  const Entry last = heap_.back();
  heap_.pop_back();
  if (position < heap_.size()) place(position, last);
}

void EventQueue::fill_root() {
  root_vacant_ = false;
  erase(0);
}

inline void EventQueue::put(std::size_t position, const Entry& entry) {
  heap_[position] = entry;
  slots_[entry.slot].position = static_cast<std::uint32_t>(position);
}

/// Fills the hole at `position` with `entry`, sifting whichever way it must go.
void EventQueue::place(std::size_t position, Entry entry) {
  while (position > 0 && entry < heap_[(position - 1) / arity]) {
    put(position, heap_[(position - 1) / arity]);
    position = (position - 1) / arity;
  }
  const std::size_t size = heap_.size();
  for (std::size_t first = position * arity + 1; first < size; first = position * arity + 1) {
    std::size_t least = first;
    if (first + arity <= size) {
      // Which child is least cannot be predicted, so it is computed without branches.
      const std::size_t left = first + (heap_[first + 1] < heap_[first]);
      const std::size_t right = first + 2 + (heap_[first + 3] < heap_[first + 2]);
      least = left + (right - left) * (heap_[right] < heap_[left]);
    } else {
      for (std::size_t child = first + 1; child < size; ++child) {
        if (heap_[child] < heap_[least]) least = child;
      }
    }
    if (!(heap_[least] < entry)) break;
    put(position, heap_[least]);
    position = least;
  }
  put(position, entry);
}

}  // namespace clustersim
