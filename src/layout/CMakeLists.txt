lumi_pack_layer(layout lumi_pack_archive lumi_pack_sample PkgConfig::yaml ZLIB::ZLIB ${matio_LIBRARY})
target_link_libraries(lumi_pack_layout PRIVATE PkgConfig::pugixml PkgConfig::simdjson)
