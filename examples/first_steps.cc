#include <tenuto/tenuto.h>

#include <iostream>

namespace tn = tenuto;

int main() {
  for (const int n : {5, 3, 0, 1}) {
    const tn::Tensor x = tn::arange(n * 2, tn::kFloat32).reshape({n, 2});  // recorded, not run
    const tn::Tensor kept = x[x > x.mean()];  // its size depends on the data
    std::cout << tn::softmax(kept, 0) << "\n";
  }
  std::cout << "compiles: " << tn::metrics().compiles << "\n";
}
