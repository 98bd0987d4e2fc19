# A program that launches an exported kernel. It is a project of its own: copy
# this folder anywhere, and follow docs/export.md.
cmake_minimum_required(VERSION 3.25)
project(ExportedMatmul LANGUAGES CXX)

find_package(Smalti 0.1 REQUIRED)
# Only this program's own allocations and copies need the toolkit.
find_package(CUDAToolkit REQUIRED)

add_executable(matmul main.cpp)
target_compile_features(matmul PRIVATE cxx_std_17)
target_link_libraries(matmul PRIVATE Smalti::runtime CUDA::cuda_driver)
