lumi_pack_layer(image lumi_pack_io JPEG::JPEG PNG::PNG opencv PkgConfig::hwy PkgConfig::zstd)
target_link_libraries(lumi_pack_image PRIVATE PkgConfig::deflate PkgConfig::tiff PkgConfig::avif PkgConfig::openjpeg)

# The kernels shuffle bytes, so their slowest x86 target is SSSE3, which processors have had since 2011.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cpp)
  set_source_files_properties(${kernels} jpeg/blocks.cpp jpeg/unescape.cpp jpeg/ycbcr.cpp
                              PROPERTIES COMPILE_OPTIONS -mssse3)
endif()

# These have plain loops, for the compiler to turn into vectors.
set_property(SOURCE kernels/copy_values.cpp kernels/remap.cpp APPEND PROPERTY COMPILE_OPTIONS -O3)
set_property(SOURCE kernels/taps.cpp APPEND PROPERTY COMPILE_OPTIONS -O3 -fno-trapping-math)
