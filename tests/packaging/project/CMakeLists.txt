# A user's project, which knows warpstep only as an installed package.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 90)
project(reverse LANGUAGES CUDA)
enable_testing()
find_package(warpstep 0.1 REQUIRED)

add_executable(reverse reverse.cu)
target_compile_options(reverse PRIVATE -g -G)

warpstep_add_test(NAME with_barrier COMMAND reverse)
warpstep_add_test(NAME without_barrier COMMAND reverse "skip; the barrier")
warpstep_add_test(NAME without_race_check OPTIONS --checks out-of-bounds
                  COMMAND reverse "skip; the barrier")
warpstep_add_test(NAME arguments REPORT elsewhere/arguments.json OPTIONS --allow-no-cuda
                  COMMAND sh -c [[test "$#:$1:$2" = "2::a;b"]] sh "" "a;b")
add_subdirectory(namesake)
