lumi_pack_layer(load
  SOURCES batch_maker.cpp buffer_pool.cpp fetcher.cpp loader.cpp order.cpp pass.cpp rank.cpp read_plan.cpp
          selection.cpp state.cpp
  USES lumi_pack_dataset)
