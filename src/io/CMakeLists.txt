lumi_pack_layer(io fmt::fmt Threads::Threads PkgConfig::utf8proc PkgConfig::xxhash)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(bytes/checksum_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
endif()
target_link_libraries(lumi_pack_io PRIVATE PkgConfig::crypto PkgConfig::curl PkgConfig::pugixml)
