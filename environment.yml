# The development environment that tools/dev creates: libraries and the programs that tests compare with.
name: lumi-pack
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - cxx-compiler
  - ccache
  - cmake
  - ninja
  - pkg-config
  # Libraries
  - cli11
  - fmt
  - hdf5=*=nompi*
  - libarchive
  - libfuse
  - libhwy
  - libjpeg-turbo
  - libmatio
  - libopencv=*=headless*
  - libpng
  - libzip
  - nlohmann_json
  - pybind11
  - squashfuse
  - xxhash
  - yaml-cpp
  - zlib
  - zstd
  # Python
  - python=3.12
  - numpy
  - pillow
  - pip
  - scikit-build-core
  # Tests
  - catch2
  - h5py
  - lightning
  - pytest
  - pytorch >=2.10 cpu*
  - squashfs-tools
  - torchvision=*=cpu*
  - ultralytics
  - unzip
  - zip
