lumi_pack_layer(pack lumi_pack_dataset opencv)
