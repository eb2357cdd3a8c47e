lumi_pack_layer(archive
  SOURCES contents.cpp expand.cpp folder.cpp hdf5.cpp hdf5_writer.cpp image_array.cpp inflate.cpp libarchive.cpp
          limits.cpp names.cpp region.cpp scratch.cpp squashfs_reader.cpp squashfs_writer.cpp tar_reader.cpp
          temporary.cpp tree.cpp writer.cpp zip_offsets.cpp zip_reader.cpp zip_writer.cpp
  USES lumi_pack_io HDF5::HDF5 LibArchive::LibArchive PkgConfig::zip ZLIB::ZLIB)
# Privately, because its include folder has a config.h and other such common names.
target_link_libraries(lumi_pack_archive PRIVATE PkgConfig::squashfuse)
