#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "examples/gpt2/config.h"
#include "tests/examples/model_folder.h"

namespace gpt2 {

// GPT-2 in plain loops over doubles, with no cache and no tensor library. Its weights are seeded,
// and exact in every type that a file may store them in.
class ReferenceModel {
 public:
  explicit ReferenceModel(Config config);

  // The weights under GPT2Model's names, as F32, F16 or BF16.
  std::map<std::string, StoredTensor> Store(const std::string& dtype) const;

  std::vector<double> NextLogits(const std::vector<int64_t>& tokens) const;
  std::vector<int64_t> Continue(std::vector<int64_t> tokens, int64_t count) const;

 private:
  using Row = std::vector<double>;
  struct Parameter {
    std::vector<int64_t> shape;
    Row values;
  };

  const Row& Values(const std::string& name) const { return parameters_.at(name).values; }
  Row Normalize(Row x, const std::string& name) const;
  Row Project(const Row& x, const std::string& name) const;
  Row AttendFromLast(const std::vector<Row>& projected, int64_t layer) const;
  double Activate(double x) const;

  Config config_;
  std::map<std::string, Parameter> parameters_;
};

}  // namespace gpt2
