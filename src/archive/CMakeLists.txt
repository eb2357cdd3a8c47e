lumi_pack_layer(archive
  SOURCES expand.cpp folder.cpp names.cpp tree.cpp writer.cpp zip_writer.cpp
  USES lumi_pack_io ZLIB::ZLIB)
