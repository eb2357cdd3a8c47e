lumi_pack_layer(pack
  SOURCES destination.cpp inventory.cpp make_index.cpp options.cpp pack.cpp plan.cpp prepare.cpp preview.cpp
          progress_bar.cpp shared_listing.cpp source.cpp summary.cpp tasks.cpp unpack.cpp verify.cpp
          write_shard.cpp
  USES lumi_pack_dataset opencv)
