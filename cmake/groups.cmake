# Compiles a target's files in groups, as a "unity build". Most of a file's time, in the compiler and in clang-tidy,
# goes to headers, and a group reads them once. So names in anonymous namespaces must differ within a target.
set(group_size 12)
if(LUMI_PACK_QUICK)
  set(group_size 0)
endif()

function(lumi_pack_compile_in_groups target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${group_size})
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    # A file with macros stands alone: they set up the headers that follow, and must not reach its neighbours.
    file(STRINGS ${source} macros REGEX "^#define" LIMIT_COUNT 1)
    if(macros)
      set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
  endforeach()
endfunction()
