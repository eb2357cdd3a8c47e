lumi_pack_layer(layout lumi_pack_archive lumi_pack_image lumi_pack_io PkgConfig::yaml ZLIB::ZLIB ${matio_LIBRARY})
