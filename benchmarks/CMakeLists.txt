add_executable(benchmark_driver driver.cpp)
set_target_properties(benchmark_driver PROPERTIES OUTPUT_NAME driver)
target_compile_options(benchmark_driver PRIVATE -O1)
target_link_libraries(benchmark_driver PRIVATE covey::covey)
