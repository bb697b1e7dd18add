# A project that holds covey as a subdirectory, and chooses no build type.
cmake_minimum_required(VERSION 3.22)
project(subproject LANGUAGES CXX)

add_subdirectory(${COVEY_SOURCE} covey)
add_executable(cluster ${COVEY_SOURCE}/examples/cpp/cluster.cpp)
target_link_libraries(cluster PRIVATE covey::covey)
install(TARGETS cluster)
