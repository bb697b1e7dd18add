if(COVEY_BUILD_IO)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  target_sources(covey PRIVATE ${sources})
endif()
