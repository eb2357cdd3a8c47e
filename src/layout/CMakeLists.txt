lumi_pack_layer(layout lumi_pack_archive lumi_pack_sample PkgConfig::yaml ZLIB::ZLIB ${matio_LIBRARY})
target_link_libraries(lumi_pack_layout PRIVATE nlohmann_json::nlohmann_json PkgConfig::pugixml PkgConfig::simdjson)
