lumi_pack_layer(io fmt::fmt Threads::Threads PkgConfig::utf8proc PkgConfig::xxhash)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Every byte goes through it, so even a quick build optimises it.
  set_source_files_properties(bytes/checksum_avx2.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-O2")
endif()
target_link_libraries(lumi_pack_io PRIVATE PkgConfig::crypto PkgConfig::curl PkgConfig::pugixml)
