if(NOT COVEY_BUILD_SPEECH)
  return()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(covey_audio REQUIRED sndfile soxr kissfft-float)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(covey PRIVATE ${sources})
# The headers' flags are for these sources alone.
target_link_libraries(covey PRIVATE "$<BUILD_INTERFACE:${covey_audio_LINK_LIBRARIES}>"
                                    $<INSTALL_INTERFACE:PkgConfig::covey_audio>)
set_source_files_properties(${sources} TARGET_DIRECTORY covey
                            PROPERTIES COMPILE_OPTIONS "${covey_audio_CFLAGS}")
