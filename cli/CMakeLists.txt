# Objects, so that the commands and methods that register themselves are all linked, here and into
# the fuzzer of model files.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
if(NOT COVEY_BUILD_SPEECH)
  list(FILTER sources EXCLUDE REGEX "/speech[^/]*$")
endif()
add_library(covey_commands OBJECT ${sources})
target_include_directories(covey_commands PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(covey_commands PUBLIC covey::covey fmt::fmt PRIVATE CLI11::CLI11)
# Nothing here takes time, and this compiles in half of it.
target_compile_options(covey_commands PRIVATE $<$<CONFIG:Release>:-O1> -ffunction-sections)
set_source_files_properties(options.cpp PROPERTIES
                            COMPILE_DEFINITIONS COVEY_VERSION="${PROJECT_VERSION}")

if(COVEY_BUILD_SPEECH)
  set_source_files_properties(speech_libraries.cpp PROPERTIES
                              COMPILE_OPTIONS "${covey_sndfile_CFLAGS};${covey_soxr_CFLAGS}")
  target_link_libraries(covey_commands PUBLIC ${CMAKE_DL_LIBS})
endif()

add_executable(covey_cli main.cpp)
set_target_properties(covey_cli PROPERTIES OUTPUT_NAME covey)
target_link_libraries(covey_cli PRIVATE covey_commands)
target_link_options(covey_cli PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--gc-sections,--as-needed>)

if(SKBUILD)
  install(TARGETS covey_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
elseif(COVEY_INSTALL)
  install(TARGETS covey_cli)
endif()
