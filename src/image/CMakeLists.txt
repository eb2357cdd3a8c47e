lumi_pack_layer(image lumi_pack_io JPEG::JPEG PNG::PNG opencv PkgConfig::hwy PkgConfig::zstd)
target_link_libraries(lumi_pack_image PRIVATE PkgConfig::deflate PkgConfig::tiff)

# The kernels shuffle bytes, so their slowest x86 target is SSSE3, which processors have had since 2011.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cpp)
  set_source_files_properties(${kernels} jpeg/blocks.cpp jpeg/unescape.cpp jpeg/ycbcr.cpp
                              PROPERTIES COMPILE_OPTIONS -mssse3)
endif()
