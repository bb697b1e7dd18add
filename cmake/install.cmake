include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/covey)
install(TARGETS covey EXPORT covey-targets)
install(DIRECTORY include/covey TYPE INCLUDE)
install(EXPORT covey-targets NAMESPACE covey:: DESTINATION ${package_dir})
configure_package_config_file(cmake/covey-config.cmake.in covey-config.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(covey-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/covey-config.cmake
              ${PROJECT_BINARY_DIR}/covey-config-version.cmake DESTINATION ${package_dir})
