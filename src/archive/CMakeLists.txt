lumi_pack_layer(archive
  SOURCES expand.cpp folder.cpp hdf5.cpp hdf5_writer.cpp image_array.cpp limits.cpp names.cpp squashfs_writer.cpp
          temporary.cpp tree.cpp writer.cpp zip_writer.cpp
  USES lumi_pack_io HDF5::HDF5 ZLIB::ZLIB)
