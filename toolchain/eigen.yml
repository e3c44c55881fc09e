# Eigen's headers, for the routines behind prim::call.
channels:
  - conda-forge
dependencies:
  - eigen=5.0.1
