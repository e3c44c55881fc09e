#pragma once

// Gives a run's buffers their memory. A small segment takes all of it at its start, shared as the
// compiler planned. The compiler cannot know which buffers will be large, though. So in a large
// segment each buffer has memory only from its first step to its last, as in eager.

#include "runtime/buffer_lives.h"
#include "runtime/device.h"
#include "runtime/frame.h"

namespace tenuto::runtime {

// Of the frame's present segment. Sets Frame::is_stepwise.
void BeginSegmentMemory(const Executable& executable, Frame& frame);
// Around each step of a segment that is stepwise.
void AllocateBorn(const Executable& executable, const StepLives& step, Frame& frame);
void FreeDead(const Executable& executable, const StepLives& step, Frame& frame);

// For tests, whose segments are seldom large: makes them stepwise whatever their size.
void AlwaysGoStepwise(bool always);

}  // namespace tenuto::runtime
