# Finds every library that the chosen options need. If any are missing, stops once, with the command
# that installs them all.

set(missing "")
set(missing_apt "")
set(missing_conda "")

macro(covey_expect found what apt_package conda_package)
  if(NOT ${found})
    list(APPEND missing "${what}")
    string(APPEND missing_apt " ${apt_package}")
    string(APPEND missing_conda " ${conda_package}")
  endif()
endmacro()

# For C libraries that come without CMake files. Makes the target PkgConfig::covey_MODULE, and lists
# the module for covey-config.cmake.
set(pkg_config_modules "")
macro(covey_expect_module module apt_package conda_package)
  if(PkgConfig_FOUND)
    pkg_check_modules(covey_${module} QUIET IMPORTED_TARGET ${module})
  endif()
  covey_expect(covey_${module}_FOUND ${module} ${apt_package} ${conda_package})
  list(APPEND pkg_config_modules ${module})
endmacro()

# Links such modules into the library. The flags for their headers go to `sources` alone.
function(covey_use_modules sources)
  foreach(module IN LISTS ARGN)
    target_link_libraries(covey PRIVATE "$<BUILD_INTERFACE:${covey_${module}_LINK_LIBRARIES}>"
                                        $<INSTALL_INTERFACE:PkgConfig::covey_${module}>)
    set_property(SOURCE ${sources} TARGET_DIRECTORY covey
                 APPEND PROPERTY COMPILE_OPTIONS ${covey_${module}_CFLAGS})
  endforeach()
endfunction()

find_package(hwy 1.0.3 CONFIG QUIET)
covey_expect(hwy_FOUND "Highway 1.0.3 or later" libhwy-dev libhwy)
find_package(TBB 2021 CONFIG QUIET)
covey_expect(TBB_FOUND "oneTBB 2021 or later" libtbb-dev tbb-devel)
find_package(fmt 9 CONFIG QUIET)
covey_expect(fmt_FOUND "fmt 9 or later" libfmt-dev fmt)
find_package(Eigen3 CONFIG QUIET)
covey_expect(Eigen3_FOUND Eigen libeigen3-dev eigen)

if(COVEY_BUILD_IO)
  find_package(FastFloat CONFIG QUIET)
  covey_expect(FastFloat_FOUND fast_float libfast-float-dev fast_float)
  find_package(nlohmann_json CONFIG QUIET)
  covey_expect(nlohmann_json_FOUND nlohmann/json nlohmann-json3-dev nlohmann_json)
  find_package(ZLIB QUIET)
  covey_expect(ZLIB_FOUND zlib zlib1g-dev zlib)
  find_package(PkgConfig QUIET)
  covey_expect(PkgConfig_FOUND pkg-config pkgconf pkg-config)
  covey_expect_module(libutf8proc libutf8proc-dev libutf8proc)
endif()

if(COVEY_BUILD_SPEECH)
  covey_expect_module(sndfile libsndfile1-dev libsndfile)
  covey_expect_module(soxr libsoxr-dev soxr)
endif()

if(COVEY_BUILD_CLI)
  find_package(CLI11 CONFIG QUIET)
  covey_expect(CLI11_FOUND CLI11 libcli11-dev cli11)
endif()

if(COVEY_BUILD_PYTHON)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  covey_expect(Python_FOUND "the headers of Python 3.11 or later" python3-dev python)
endif()

if(COVEY_BUILD_TESTS)
  find_package(GTest CONFIG QUIET)
  covey_expect(GTest_FOUND GoogleTest libgtest-dev gtest)
endif()

if(missing)
  list(JOIN missing ", " missing)
  # CMake wraps only the lines that are not indented.
  message(FATAL_ERROR "covey needs ${missing}.\n"
          "On Debian 12, Ubuntu 24.04 or later:\n"
          "  sudo apt-get install${missing_apt}\n"
          "Or, in an active conda environment:\n"
          "  conda install -c conda-forge cxx-compiler${missing_conda}\n")
endif()

# The sources include <fmt/core.h>, which compiles fastest. Later releases take fmt::format out of it.
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
