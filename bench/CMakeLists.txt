# bench/run.py builds these when it needs them.
function(lumi_pack_bench name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE ${ARGN})
endfunction()

lumi_pack_bench(load lumi_pack::lumi_pack)
lumi_pack_bench(lustre_model PkgConfig::fuse Threads::Threads)
lumi_pack_bench(reads lumi_pack_load)
lumi_pack_bench(billion lumi_pack_load)
lumi_pack_bench(multiply lumi_pack_dataset)
