file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(covey PRIVATE ${sources})

# Highway 1.0.3 marks its NEON functions as needing AES, and GCC will not inline them into one that
# lacks the mark, such as an implicit constructor. No kernel uses an AES instruction.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64 AND hwy_VERSION VERSION_LESS 1.0.4)
  set_property(SOURCE ${sources} TARGET_DIRECTORY covey
               APPEND PROPERTY COMPILE_OPTIONS -march=armv8-a+crypto)
endif()
