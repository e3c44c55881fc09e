# What `./run wheel` needs: the oldest Python that the package supports, and the wheel tools.
channels:
  - conda-forge
dependencies:
  - auditwheel
  - python=3.11
  - wheel
