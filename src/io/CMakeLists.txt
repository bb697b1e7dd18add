if(NOT COVEY_BUILD_IO)
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(covey PRIVATE ${sources})
target_link_libraries(covey PRIVATE ZLIB::ZLIB $<BUILD_INTERFACE:FastFloat::fast_float>
                                    $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
covey_use_modules(${CMAKE_CURRENT_SOURCE_DIR}/text.cpp libutf8proc)
