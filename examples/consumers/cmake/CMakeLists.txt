cmake_minimum_required(VERSION 3.20)
project(first_steps CXX)

find_package(tenuto 0.1 REQUIRED)
add_executable(first_steps first_steps.cc)
target_link_libraries(first_steps PRIVATE tenuto::tenuto)
