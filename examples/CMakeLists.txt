# Builds two of the examples against an installed voxelnet:  cmake -S examples -B build/cmake && cmake --build build/cmake
cmake_minimum_required(VERSION 3.10)
project(voxelnet_examples C CXX)

find_package(voxelnet 0.1 REQUIRED)

add_executable(detect detect.c)
target_link_libraries(detect voxelnet::voxelnet)

add_executable(point_cloud2 point_cloud2.cpp)
target_link_libraries(point_cloud2 voxelnet::static)
target_compile_features(point_cloud2 PRIVATE cxx_std_11)
target_compile_definitions(point_cloud2 PRIVATE MODEL="${voxelnet_MODEL}")
