find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir OUTPUT_VARIABLE pybind11_hint
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 2.12 CONFIG QUIET HINTS ${pybind11_hint})
if(NOT pybind11_FOUND)
  message(FATAL_ERROR "The Python extension needs pybind11: ${Python_EXECUTABLE} -m pip install pybind11")
endif()

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${bindings})
lumi_pack_compile_in_groups(_core)
# pybind11 is slow to optimise, and the work on samples is in the library.
target_compile_options(_core PRIVATE $<IF:$<BOOL:${LUMI_PACK_QUICK}>,-O0,-O1>)
target_link_libraries(_core PRIVATE lumi_pack::lumi_pack)
# For the few private headers that the package needs, such as the kinds of field.
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)

# The build tree holds an importable package: the extension, and links to the Python sources.
set(package ${PROJECT_BINARY_DIR}/python/lumi_pack)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lumi_pack lumi_pack/*.py
     lumi_pack/*.pyi lumi_pack/*.typed)
foreach(source ${sources})
  get_filename_component(folder ${package}/${source} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/lumi_pack/${source} ${package}/${source} SYMBOLIC)
endforeach()

# In a wheel the extension, the library and the command lie in the package: see pyproject.toml.
if(SKBUILD)
  set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _core LIBRARY DESTINATION lumi_pack COMPONENT python)
  install(FILES _lumi_pack_command.py DESTINATION . COMPONENT python)
endif()
