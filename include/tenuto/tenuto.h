#pragma once

// IWYU pragma: begin_exports
#include "tenuto/array_ref.h"
#include "tenuto/autograd.h"
#include "tenuto/data.h"
#include "tenuto/debug.h"
#include "tenuto/device.h"
#include "tenuto/dtype.h"
#include "tenuto/error.h"
#include "tenuto/execution.h"
#include "tenuto/export.h"
#include "tenuto/gguf.h"
#include "tenuto/io.h"
#include "tenuto/ops.h"
#include "tenuto/optim.h"
#include "tenuto/profile.h"
#include "tenuto/random.h"
#include "tenuto/runtime.h"
#include "tenuto/scalar.h"
#include "tenuto/sym_int.h"
#include "tenuto/tensor.h"
#include "tenuto/trace.h"
// IWYU pragma: end_exports
