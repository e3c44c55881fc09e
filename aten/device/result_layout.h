#pragma once

// How eager lays out an op's result in memory. That decides what `view` accepts afterwards, and
// whether `reshape` and `contiguous` give a view or a copy.

#include <span>
#include <string_view>

#include "aten/device/layout.h"
#include "aten/device/op.h"

namespace tenuto::aten_device {

struct LayoutRule {
  // The names of the ops that follow it, without their overloads, between spaces.
  std::string_view ops;
  Order (*order_of)(std::span<const Argument> arguments, IntegerSpan result_sizes);
};

// The strides of a result that lies in that order.
Integers ResultStrides(const LayoutRule& rule, std::span<const Argument> arguments,
                       IntegerSpan sizes, const Order& order);

const LayoutRule& LayoutRuleFor(std::string_view name, bool is_pointwise);

Order ChannelsLast(size_t rank);

}  // namespace tenuto::aten_device
