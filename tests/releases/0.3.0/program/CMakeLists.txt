# Built by tests/python/system/test_release.py against an installed lumi-pack.
cmake_minimum_required(VERSION 3.22)
project(written_against_0_3_0 LANGUAGES C CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(lumi_pack 0.3 REQUIRED)
add_executable(program program.cpp)
target_link_libraries(program PRIVATE lumi_pack::lumi_pack)
