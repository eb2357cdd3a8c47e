add_executable(lumi-pack main.cpp commands.cpp)
target_link_libraries(lumi-pack PRIVATE lumi_pack::lumi_pack CLI11::CLI11)
# CLI11 is slow to optimise, and nothing there is hot.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_include_directories(lumi-pack PRIVATE ${PROJECT_SOURCE_DIR}/src)  # For the wording in io/text.hpp.
