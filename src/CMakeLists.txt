# One layer: a static library of all sources in its folder, which tests can link alone.
# The arguments name the layers above it and outside libraries.
function(lumi_pack_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(lumi_pack_${name} STATIC ${sources})
  lumi_pack_compile_in_groups(lumi_pack_${name})
  if(LUMI_PACK_QUICK AND NOT name STREQUAL image)
    # conda-forge's squashfuse.pc asks for _FORTIFY_SOURCE, which then warns.
    target_compile_options(lumi_pack_${name} PRIVATE -O0 -Wno-cpp)
  endif()
  target_include_directories(lumi_pack_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(lumi_pack_${name} PUBLIC ${ARGN})
  target_sources(lumi_pack PRIVATE $<TARGET_OBJECTS:lumi_pack_${name}>)
  target_link_libraries(lumi_pack PRIVATE lumi_pack_${name})
endfunction()

# Shared outside a wheel, so that its users need none of the libraries that it is built from.
add_library(lumi_pack ${library_type})
add_library(lumi_pack::lumi_pack ALIAS lumi_pack)
set_target_properties(lumi_pack PROPERTIES LINKER_LANGUAGE CXX)
target_compile_features(lumi_pack PUBLIC cxx_std_20)
target_include_directories(lumi_pack PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(lumi_pack PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/private_layers.map)
# Or a program that is not optimised, as the command's main.cpp is, would lend it slow copies of std::string's methods.
target_link_options(lumi_pack PRIVATE LINKER:-Bsymbolic-functions)

foreach(layer io image transform sample archive layout dataset pack load)
  add_subdirectory(${layer})
endforeach()
