find_package(dnnl REQUIRED CONFIG)
find_package(hwy 1.0 REQUIRED CONFIG)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# Debian's OpenMP build of OpenBLAS shares oneDNN's threads. Its pthread build would bring others.
find_library(KEYRAIL_BLAS libblas.so.3 PATH_SUFFIXES openblas-openmp REQUIRED)
find_library(KEYRAIL_LAPACK liblapack.so.3 PATH_SUFFIXES openblas-openmp REQUIRED)
find_library(KEYRAIL_LAPACKE liblapacke.so.3 REQUIRED)
find_path(KEYRAIL_CBLAS_FOLDER cblas.h PATH_SUFFIXES openblas-openmp openblas REQUIRED)
find_path(KEYRAIL_LAPACKE_FOLDER lapacke.h REQUIRED)
# Debian 12 has this header only as a part of gemmi-dev.
find_path(KEYRAIL_POCKETFFT_FOLDER pocketfft_hdronly.h PATH_SUFFIXES gemmi/third_party REQUIRED)

# What the plugin and each build of simd/ have in common.
add_library(keyrail_cpu_settings INTERFACE)
target_include_directories(keyrail_cpu_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(keyrail_cpu_settings INTERFACE keyrail::sdk OpenMP::OpenMP_CXX)
target_compile_options(keyrail_cpu_settings INTERFACE -fno-math-errno -fno-trapping-math)

keyrail_add_plugin(cpu
  interpreter/chain.cpp
  interpreter/routine.cpp
  interpreter/translator.cpp
  isa.cpp
  library/factorizations.cpp
  library/fourier.cpp
  library/lapack.cpp
  library/matrices.cpp
  library/matrix_exp.cpp
  library/solvers.cpp
  library/spectra.cpp
  memory.cpp
  operators/attention.cpp
  operators/batch_norm.cpp
  operators/blend.cpp
  operators/convolution.cpp
  operators/flip.cpp
  operators/grid_sampling.cpp
  operators/group_norm.cpp
  operators/layer_norm.cpp
  operators/losses.cpp
  operators/nonzero.cpp
  operators/onednn_convolution.cpp
  operators/padding.cpp
  operators/pairwise_distance.cpp
  operators/pooling.cpp
  operators/row_order.cpp
  operators/runs.cpp
  operators/scans.cpp
  operators/search.cpp
  operators/segments.cpp
  operators/selection.cpp
  operators/shuffle.cpp
  operators/softmax.cpp
  operators/top_positions.cpp
  operators/triangle.cpp
  operators/winograd_convolution.cpp
  plugin.cpp
  primitives/bfloat16_matmul.cpp
  primitives/flag_map.cpp
  primitives/epilogue.cpp
  primitives/indexing.cpp
  primitives/map.cpp
  primitives/matmul.cpp
  primitives/reduce.cpp
  primitives/reduction.cpp
  primitives/scan.cpp
  primitives/sort.cpp
  recycled.cpp
  staging.cpp
  threads.cpp
  walk.cpp)
target_link_libraries(keyrail_cpu PRIVATE keyrail_cpu_settings DNNL::dnnl $<LINK_ONLY:hwy::hwy> ${CMAKE_DL_LIBS})
target_link_options(keyrail_cpu PRIVATE LINKER:--as-needed)  # only Highway's assertions need its library
target_include_directories(keyrail_cpu SYSTEM PRIVATE ${KEYRAIL_CBLAS_FOLDER} ${KEYRAIL_LAPACKE_FOLDER})
set_property(SOURCE library/lapack.cpp PROPERTY COMPILE_DEFINITIONS
  KEYRAIL_BLAS_PATH="${KEYRAIL_BLAS}" KEYRAIL_LAPACK_PATH="${KEYRAIL_LAPACK}"
  KEYRAIL_LAPACKE_PATH="${KEYRAIL_LAPACKE}")
set_target_properties(keyrail_cpu PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
keyrail_optimize_fully(keyrail_cpu)
keyrail_precompile(keyrail_cpu)

# Compiles simd/ for one instruction set. Add them from the oldest to the newest: of an inline
# function that several define, the linker keeps the first, which every later one can also run.
function(keyrail_cpu_add_isa isa)
  set(target keyrail_cpu_${isa})
  add_library(${target} OBJECT
    simd/attention.cpp
    simd/blend.cpp
    simd/chain.cpp
    simd/float_steps.cpp
    simd/fold.cpp
    simd/fourier.cpp
    simd/grid_sampling.cpp
    simd/losses.cpp
    simd/multiply.cpp
    simd/normalization.cpp
    simd/pairwise_distance.cpp
    simd/pooling.cpp
    simd/scalar_steps.cpp
    simd/table.cpp
    simd/transfer.cpp
    simd/winograd.cpp)
  target_link_libraries(${target} PRIVATE keyrail_cpu_settings hwy::hwy)
  target_include_directories(${target} SYSTEM PRIVATE ${KEYRAIL_POCKETFFT_FOLDER})
  target_compile_definitions(${target} PRIVATE
    KEYRAIL_ISA=${isa} KEYRAIL_ISA_NAME="${isa}" HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES)
  # A register is read as whatever type its instruction wants.
  target_compile_options(${target} PRIVATE -fno-strict-aliasing ${ARGN})
  # Tracking the scope of every inlined vector takes the sanitizer minutes per file.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-sanitize-address-use-after-scope>)
  keyrail_optimize_fully(${target})
  keyrail_precompile(${target} <hwy/highway.h>)
  # Some loops that are offered for vectorizing, such as division, have no vector form.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(keyrail_cpu PRIVATE "$<FILTER:$<TARGET_OBJECTS:${target}>,INCLUDE,[.]o$>")
  add_dependencies(keyrail_cpu ${target})
endfunction()

set_property(SOURCE simd/float_steps.cpp PROPERTY COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")  # interleaves unrolled formulas
set_property(SOURCE simd/fourier.cpp PROPERTY COMPILE_OPTIONS
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)  # pocketfft, on lines of no points

keyrail_cpu_add_isa(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  keyrail_cpu_add_isa(avx2 -march=x86-64-v3)
  keyrail_cpu_add_isa(avx512 -march=x86-64-v4 -mprefer-vector-width=512)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(sleef REQUIRED IMPORTED_TARGET sleef)
  foreach(target keyrail_cpu keyrail_cpu_avx2 keyrail_cpu_avx512)
    target_link_libraries(${target} PRIVATE PkgConfig::sleef)
  endforeach()
endif()
