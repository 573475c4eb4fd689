# Compiles CUDA sources to cubins with clang and lowerdeck.
cmake_minimum_required(VERSION 3.20)
project(kernels NONE)

set(GPU sm_80 CACHE STRING "The GPU to compile for")
set(CUDA_HOME "$ENV{CUDA_HOME}" CACHE PATH "Where CUDA's headers and libdevice are")
find_program(CLANG clang++ REQUIRED)
find_program(LOWERDECK lowerdeck REQUIRED)

# The target NAME makes NAME.cubin of SOURCE.
function(add_cubin name source)
  add_custom_command(
    OUTPUT ${name}.cubin
    BYPRODUCTS ${name}.bc
    COMMAND ${CLANG} -x cuda --cuda-device-only --cuda-gpu-arch=${GPU} --cuda-path=${CUDA_HOME}
            -O3 -Xclang -disable-llvm-passes -c -emit-llvm -MD -MF ${name}.d -MT ${name}.cubin
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.bc
    COMMAND ${LOWERDECK} -mcpu=${GPU} --relaxed-atomicrmw ${name}.bc -o ${name}.cubin
    DEPENDS ${source}
    DEPFILE ${name}.d
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${name}.cubin)
endfunction()

add_cubin(kernels kernels.cu)
