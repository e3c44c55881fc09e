#include <string>

#include "files/file.h"
#include "runtime/serialized/exported_function.h"

namespace tenuto::runtime {

BoundProgram Recompile(const ExportedFile& /*file*/, const std::string& cause) {
  files::Refuse(cause,
                "; tenuto_runtime has no compiler, so load the file with the full library, or "
                "export it again (TENUTO_ISA chooses the instruction set)");
}

}  // namespace tenuto::runtime
