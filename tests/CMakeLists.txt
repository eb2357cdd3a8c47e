find_package(Catch2 REQUIRED)

add_library(test_support STATIC EXCLUDE_FROM_ALL support/main.cpp support/files.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC Catch2::Catch2 lumi_pack_io)
# Test code is mostly assertions, which take longer to optimise than to run.
# conda-forge's squashfuse.pc asks for _FORTIFY_SOURCE, which then warns.
target_compile_options(test_support PUBLIC -O0 -Wno-cpp)

add_library(test_pictures STATIC EXCLUDE_FROM_ALL support/pictures.cpp)
target_link_libraries(test_pictures PUBLIC test_support lumi_pack_transform)

add_library(test_packs STATIC EXCLUDE_FROM_ALL support/packs.cpp)
target_link_libraries(test_packs PUBLIC test_support lumi_pack_pack lumi_pack_load)

# A program for each layer, from the files in the folder of the same name.
add_custom_target(tests)
foreach(layer io image transform archive layout dataset pack load)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  add_executable(test_${layer} EXCLUDE_FROM_ALL ${sources})
  lumi_pack_compile_in_groups(test_${layer})
  target_link_libraries(test_${layer} PRIVATE test_support lumi_pack_${layer})
  add_test(NAME ${layer} COMMAND test_${layer})
  add_dependencies(tests test_${layer})
endforeach()
foreach(layer image transform)
  target_link_libraries(test_${layer} PRIVATE test_pictures)
endforeach()
foreach(layer dataset pack load)
  target_link_libraries(test_${layer} PRIVATE test_packs)
endforeach()

add_subdirectory(fuzz)

# tests/python/system/test_native.py builds these against an installed copy. This target tells clang-tidy their flags.
add_library(native_programs OBJECT EXCLUDE_FROM_ALL native/adapter.cpp ../examples/native/read.cpp
            ../examples/native/train.cpp releases/0.2.0/program/program.cpp
            releases/0.3.0/program/program.cpp)
target_link_libraries(native_programs PRIVATE lumi_pack::lumi_pack)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sysconfig; print(sysconfig.get_path('platlib'), end='')"
                OUTPUT_VARIABLE site_packages ERROR_QUIET)
target_include_directories(native_programs SYSTEM PRIVATE ${site_packages}/torch/include)
