lumi_pack_layer(dataset
  SOURCES columns.cpp dataset.cpp file_table.cpp in_place.cpp info.cpp make_indexes.cpp manifest.cpp
          pack_tree.cpp saved_catalog.cpp shard_file.cpp split.cpp stored_pack.cpp
  USES lumi_pack_image lumi_pack_layout nlohmann_json::nlohmann_json PkgConfig::zstd)
set_source_files_properties(info.cpp PROPERTIES COMPILE_DEFINITIONS LUMI_PACK_VERSION="${PROJECT_VERSION}")
