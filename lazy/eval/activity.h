#pragma once

namespace tenuto::lazy {

// Spans compiling or running, which a thread does without the GraphLock. Other threads can wait for
// its end, and `fork` does, since the child would not have the thread. It is made and destroyed
// under that lock.
class Activity {
 public:
  Activity();
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

  // These let go of the GraphLock meanwhile. The second comes before a thread prepares an activity,
  // with no break in its hold on the lock from then on.
  static void WaitForOneToEnd();
  static void WaitForAnyFork();
};

}  // namespace tenuto::lazy
