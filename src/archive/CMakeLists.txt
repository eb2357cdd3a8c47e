lumi_pack_layer(archive lumi_pack_io HDF5::HDF5 LibArchive::LibArchive PkgConfig::deflate PkgConfig::zip ZLIB::ZLIB)
# Privately, because its include folder has a config.h and other such common names.
target_link_libraries(lumi_pack_archive PRIVATE PkgConfig::squashfuse)
# The C library has iconv, but conda-forge's iconv.h is that of a library of its own.
find_library(iconv_LIBRARY iconv)
if(iconv_LIBRARY)
  target_link_libraries(lumi_pack_archive PRIVATE ${iconv_LIBRARY})
endif()
