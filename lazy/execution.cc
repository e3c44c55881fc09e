#include "tenuto/execution.h"

#include <exception>

#include "lazy/eval/function.h"
#include "lazy/eval/materialize.h"
#include "lazy/tensor/op_scope.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/host/thread_pool.h"
#include "tenuto/debug.h"

namespace tenuto {

void sync() {
  TENUTO_QUERY("sync");
  if (const std::exception_ptr error = lazy::MaterializeAll()) std::rethrow_exception(error);
  const lazy::GraphUnlock unlock;
  runtime::cuda::SynchronizeAll();
  lazy::Function::RaiseLateFaults();
}

void set_run_at_once(bool enabled) { lazy::RunsAtOnce() = enabled; }

void set_num_threads(int count) { runtime::SetNumThreads(count); }

int get_num_threads() { return runtime::NumThreads(); }

}  // namespace tenuto
