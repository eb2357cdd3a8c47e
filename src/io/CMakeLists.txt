lumi_pack_layer(io
  SOURCES checksum.cpp fork_safe_mutex.cpp input_file.cpp log.cpp output_file.cpp parallel.cpp paths.cpp
          system.cpp text.cpp
  USES fmt::fmt Threads::Threads PkgConfig::utf8proc PkgConfig::xxhash)
