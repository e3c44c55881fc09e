#pragma once

// Runs one test on every engine: the interpreter, compiled code for each instruction set that the
// processor has, and the sealed device. With TENUTO_DEVICE=cuda, the GPU is the only one.
//
//   using SumTest = EngineTest;
//   TENUTO_ON_EVERY_ENGINE(SumTest);
//   TEST_P(SumTest, Adds) { EXPECT_THAT(sum("f32[1, 2]"_t), Is("f32(3)")); }

#include <optional>
#include <ostream>
#include <vector>

#include "gtest/gtest.h"
#include "ir/interpreter/interpreter.h"
#include "runtime/cpu/isa.h"
#include "tenuto/tenuto.h"

namespace tenuto::test {

struct Engine {
  std::optional<runtime::Isa> isa;  // none for the interpreter
  bool is_sealed = false;
  bool is_gpu = false;
};

std::ostream& operator<<(std::ostream& out, const Engine& engine);
std::vector<Engine> AllEngines();
// Whether TENUTO_DEVICE names a GPU.
bool IsOnGpu();

// Makes its parameter the engine that Evaluate and the matchers use.
class EngineTest : public testing::TestWithParam<Engine> {
 protected:
  void SetUp() override;
  void TearDown() override;

 private:
  runtime::Isa previous_isa_ = runtime::ActiveIsa();
};

#define TENUTO_ON_EVERY_ENGINE(Suite)                                                  \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(::tenuto::test::AllEngines()), \
                           ::testing::PrintToStringParamName())

// The interpreter's answer. The tensor stays pending.
ir::Array Interpreted(const Tensor& tensor);
// The answer of the running test's engine. Outside an EngineTest, that is compiled code.
ir::Array Evaluate(const Tensor& tensor);

}  // namespace tenuto::test
