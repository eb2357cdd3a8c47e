add_executable(lumi-pack bench.cpp commands.cpp main.cpp mount.cpp)
target_link_libraries(lumi-pack PRIVATE lumi_pack::lumi_pack CLI11::CLI11 PkgConfig::fuse)
# For the wording of messages, and for the tree that `mount` shows. FUSE stays out of the library, and so out of
# training processes.
target_include_directories(lumi-pack PRIVATE ${PROJECT_SOURCE_DIR}/src)
# CLI11 is slow to optimise, and nothing there is hot.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
