find_package(GTest CONFIG REQUIRED)

# One program for each folder that mirrors a folder of src/.
file(GLOB folders LIST_DIRECTORIES true CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
if(NOT COVEY_BUILD_SPEECH)
  list(REMOVE_ITEM folders speech)
endif()
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(sources)
    add_executable(${folder}_test ${sources})
    target_include_directories(${folder}_test PRIVATE . ${PROJECT_SOURCE_DIR}/src)
    # The tests' own code is not what takes the time, and this compiles in half of it.
    target_compile_options(${folder}_test PRIVATE -O1)
    target_link_libraries(${folder}_test PRIVATE covey::covey fmt::fmt GTest::gtest_main)
    add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1)
  endif()
endforeach()
