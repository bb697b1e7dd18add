cmake_minimum_required(VERSION 3.22)
project(cluster LANGUAGES CXX)

find_package(covey REQUIRED)
add_executable(cluster cluster.cpp)
target_link_libraries(cluster PRIVATE covey::covey)
