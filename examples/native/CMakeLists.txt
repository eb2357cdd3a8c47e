# A project of its own, built against an installed lumi-pack. docs/reference/cpp.md has the commands.
cmake_minimum_required(VERSION 3.22)
project(lumi_pack_examples LANGUAGES C CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(lumi_pack 0.3 REQUIRED)
add_executable(read read.cpp)
target_link_libraries(read PRIVATE lumi_pack::lumi_pack)

# Whichever libtorch is on CMAKE_PREFIX_PATH: ROCm, CUDA or CPU.
find_package(Torch)
if(Torch_FOUND)
  add_executable(train train.cpp)
  target_link_libraries(train PRIVATE lumi_pack::lumi_pack ${TORCH_LIBRARIES})
  # A GPU libtorch finds its own NCCL or RCCL when it runs, but the linker may see the system's older one.
  target_link_options(train PRIVATE LINKER:--allow-shlib-undefined)
endif()
