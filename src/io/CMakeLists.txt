if(NOT COVEY_BUILD_IO)
  return()
endif()

find_package(FastFloat CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(covey PRIVATE ${sources})
target_link_libraries(covey PRIVATE ZLIB::ZLIB $<BUILD_INTERFACE:FastFloat::fast_float>
                                    $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
