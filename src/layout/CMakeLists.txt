lumi_pack_layer(layout
  SOURCES catalog.cpp classes.cpp folder.cpp inner_archives.cpp layouts.cpp raw_samples.cpp rows.cpp text_file.cpp
          folders.cpp hdf5.cpp idx.cpp idx_tree.cpp imagenet.cpp imagenet_tables.cpp
          yolo/detect.cpp yolo/paths.cpp yolo/rows.cpp yolo/search.cpp yolo/settings.cpp yolo/splits.cpp yolo/yolo.cpp
  USES lumi_pack_archive lumi_pack_io PkgConfig::yaml ZLIB::ZLIB ${matio_LIBRARY})
