# Built by tests/python/system/test_native.py against an installed lumi-pack.
cmake_minimum_required(VERSION 3.22)
project(lumi_pack_adapter_checks LANGUAGES C CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(lumi_pack REQUIRED)
find_package(Torch REQUIRED)
add_executable(adapter adapter.cpp)
target_link_libraries(adapter PRIVATE lumi_pack::lumi_pack ${TORCH_LIBRARIES})
# libtorch is a release build, and its RecordFunction has another layout without this.
target_compile_definitions(adapter PRIVATE NDEBUG)
target_link_options(adapter PRIVATE LINKER:--allow-shlib-undefined)
