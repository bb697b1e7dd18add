if(NOT COVEY_BUILD_SPEECH)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(covey PRIVATE ${sources})
covey_use_modules("${sources}" sndfile soxr)
