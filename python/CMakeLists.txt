execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
if(NOT COVEY_BUILD_SPEECH)
  list(FILTER sources EXCLUDE REGEX "/speech[^/]*$")
endif()
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NOSTRIP ${sources})
target_link_libraries(_core PRIVATE covey::covey)
# It widens float32 centres in every call, which nanobind's -Os would not vectorise.
set_source_files_properties(bindings/kmeans.cpp PROPERTIES COMPILE_OPTIONS -O3)
set(stub ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi)
nanobind_add_stub(_core_stub MODULE _core OUTPUT ${stub}
                  PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION covey)
  install(FILES ${stub} DESTINATION covey)
else()
  # Makes python/ importable as it stands.
  add_custom_target(python_in_place ALL DEPENDS _core_stub
    COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:_core>
            ${CMAKE_CURRENT_SOURCE_DIR}/covey/$<TARGET_FILE_NAME:_core>
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${stub} ${CMAKE_CURRENT_SOURCE_DIR}/covey)
endif()
