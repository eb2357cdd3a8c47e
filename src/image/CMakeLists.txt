set(kernels blocks.cpp layout.cpp resample.cpp ycbcr.cpp)
lumi_pack_layer(image
  SOURCES ${kernels} check_steps.cpp codec.cpp decode.cpp encode.cpp exif.cpp huffman.cpp jpeg_header.cpp
          jpeg_part.cpp libjpeg.cpp objects.cpp opencv.cpp picture.cpp pipeline.cpp plan.cpp planes.cpp png.cpp
          pnm.cpp render.cpp seek_table.cpp taps.cpp values.cpp
  USES lumi_pack_io JPEG::JPEG PNG::PNG opencv PkgConfig::hwy PkgConfig::zstd)

# The kernels shuffle bytes, so their slowest x86 target is SSSE3, which processors have had since 2011.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -mssse3)
endif()
