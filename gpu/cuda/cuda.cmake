find_package(CUDAToolkit QUIET)
if(NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "No cuda back end: it needs nvcc")
  return()
endif()

# Code for one generation of cards runs on its later members, and the last one's PTX on all later cards.
set(TPCTRACK_CUDA_ARCHITECTURES 75 80 90 CACHE STRING "The GPUs to build for")
list(TRANSFORM TPCTRACK_CUDA_ARCHITECTURES REPLACE ".+" "-gencode=arch=compute_\\0,code=sm_\\0" OUTPUT_VARIABLE targets)
list(GET TPCTRACK_CUDA_ARCHITECTURES -1 latest)

# nvcc is called by hand to keep its report of registers and spills, which it writes among its errors.
# -lineinfo changes no code, and lets compute-sanitizer and the profilers name lines. Compressed, the code and its
# line tables take a fraction of the disk; the driver unpacks what its card needs.
add_custom_command(OUTPUT cuda_kernels.o BYPRODUCTS cuda_report.txt
  COMMAND $ENV{CMAKE_CUDA_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -O2 ${targets}
          -gencode=arch=compute_${latest},code=compute_${latest} --fmad=false --prec-div=true --prec-sqrt=true
          --ftz=false -lineinfo -Xfatbin=-compress-all -Werror=cross-execution-space-call -Xptxas=-v -Xcompiler=-fPIC
          ${kernel_includes} -MD -MF cuda_kernels.d -c ${CMAKE_CURRENT_LIST_DIR}/kernels.cu -o cuda_kernels.o
          2> cuda_report.txt || (cat cuda_report.txt && false)
  DEPENDS cuda/kernels.cu kernel_list.inc kernel_list
  DEPFILE cuda_kernels.d)

add_backend(cuda cuda/cuda_module.cpp cuda_kernels.o)
target_link_libraries(cuda PRIVATE tpctrack_device CUDA::cudart_static)
