#pragma once

namespace tenuto::lazy {

// Guards every node and tensor, reference counts included. A thread may nest it. It is held for
// nanoseconds at a time, and never while compiling or running.
class GraphLock {
 public:
  GraphLock();
  GraphLock(const GraphLock&) = delete;
  GraphLock& operator=(const GraphLock&) = delete;
  ~GraphLock();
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
