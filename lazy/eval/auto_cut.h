#pragma once

#include "ir/op_kind.h"

namespace tenuto::lazy {

// Called before each of the user's ops. Runs what is pending if the graph has grown long or keeps
// much memory alive. An error stays with its tensor until that is read.
void CutIfDue(ir::OpKind op);

}  // namespace tenuto::lazy
