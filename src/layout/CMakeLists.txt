lumi_pack_layer(layout
  SOURCES catalog.cpp classes.cpp folder.cpp folders.cpp rows.cpp text_file.cpp
  USES lumi_pack_archive lumi_pack_io)
