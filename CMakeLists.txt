cmake_minimum_required(VERSION 3.22)
project(covey VERSION 0.1.0 LANGUAGES CXX)

option(COVEY_BUILD_IO "Table readers and model files" ON)
option(COVEY_BUILD_SPEECH "Audio and speech recognition (needs COVEY_BUILD_IO)" ${COVEY_BUILD_IO})
option(COVEY_BUILD_CLI "The covey command (needs COVEY_BUILD_IO)" ${PROJECT_IS_TOP_LEVEL})
option(COVEY_BUILD_PYTHON "The Python extension (needs COVEY_BUILD_IO)" OFF)
option(COVEY_BUILD_TESTS "The C++ tests" OFF)
option(COVEY_INSTALL "The rules of `cmake --install`" ${PROJECT_IS_TOP_LEVEL})
option(COVEY_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)

foreach(part IN ITEMS COVEY_BUILD_SPEECH COVEY_BUILD_CLI COVEY_BUILD_PYTHON)
  if(${part} AND NOT COVEY_BUILD_IO)
    message(FATAL_ERROR "${part} needs COVEY_BUILD_IO: turn both on, or both off.")
  endif()
endforeach()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  # The enclosing project chose no build type, and kernels that are not optimised are of no use.
  string(APPEND CMAKE_CXX_FLAGS " ${CMAKE_CXX_FLAGS_RELEASE}")
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# Installed programs go on finding libraries that are not the system's, such as conda's.
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

# Contraction is off so that only the fused operations written in the source are fused.
add_compile_options(-Wall -Wextra -Wno-psabi -ffp-contract=off -fno-math-errno
                    $<$<BOOL:${COVEY_WARNINGS_AS_ERRORS}>:-Werror>)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

add_library(covey STATIC)
add_library(covey::covey ALIAS covey)
target_compile_features(covey PUBLIC cxx_std_20)
target_include_directories(covey
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE src)
target_link_libraries(covey PRIVATE hwy::hwy TBB::tbb fmt::fmt $<BUILD_INTERFACE:Eigen3::Eigen>)

# Every folder of src/ is part of the library. One that needs a library of its own, or is optional,
# has a CMakeLists.txt and adds its sources there.
file(GLOB modules LIST_DIRECTORIES true CONFIGURE_DEPENDS src/*)
foreach(module IN LISTS modules)
  if(EXISTS ${module}/CMakeLists.txt)
    add_subdirectory(${module})
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${module}/*.cpp)
    target_sources(covey PRIVATE ${sources})
  endif()
endforeach()

if(COVEY_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(COVEY_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(COVEY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks EXCLUDE_FROM_ALL)
endif()
if(COVEY_INSTALL AND NOT SKBUILD)
  include(cmake/install.cmake)
endif()
