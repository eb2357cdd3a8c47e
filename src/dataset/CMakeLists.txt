lumi_pack_layer(dataset lumi_pack_transform lumi_pack_layout nlohmann_json::nlohmann_json PkgConfig::zstd)
set_source_files_properties(info.cpp PROPERTIES COMPILE_DEFINITIONS LUMI_PACK_VERSION="${PROJECT_VERSION}")
# The JSON library is slow to optimise, and a manifest is read once.
set_source_files_properties(format/manifest.cpp PROPERTIES COMPILE_OPTIONS -O1)
