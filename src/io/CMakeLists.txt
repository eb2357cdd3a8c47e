lumi_pack_layer(io fmt::fmt Threads::Threads PkgConfig::utf8proc PkgConfig::xxhash)
