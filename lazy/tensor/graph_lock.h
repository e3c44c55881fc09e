#pragma once

#include <atomic>

namespace tenuto::lazy {

// Guards every node and tensor, reference counts included. A thread may nest it. It is held for
// nanoseconds at a time, and never while compiling or running.
class GraphLock {
 public:
  GraphLock() {
    if (depth++ == 0) Acquire();
  }
  GraphLock(const GraphLock&) = delete;
  GraphLock& operator=(const GraphLock&) = delete;
  ~GraphLock() {
    if (--depth == 0) Release();
  }

 private:
  friend class GraphUnlock;

  // A spin lock costs one atomic instruction an op, where a mutex costs two.
  static void Acquire() {
    while (locked.exchange(true, std::memory_order_acquire)) WaitUntilFree();
  }
  static void Release() { locked.store(false, std::memory_order_release); }
  static void WaitUntilFree();

  static constinit inline std::atomic<bool> locked = false;
  static constinit inline thread_local int depth = 0;
  static const bool kIsTakenAtFork;
};

// Lets other threads in for a while, however deeply this one holds the lock.
class GraphUnlock {
 public:
  GraphUnlock();
  GraphUnlock(const GraphUnlock&) = delete;
  GraphUnlock& operator=(const GraphUnlock&) = delete;
  ~GraphUnlock();

 private:
  int depth_;
};

}  // namespace tenuto::lazy
