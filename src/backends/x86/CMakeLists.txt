mxkernels_add_part(mxkernels_x86
  backend.cpp
  codec.cpp
  convert.cpp
  cpu.cpp
  dense_access.cpp
  gemm.cpp
  packed_access.cpp
  schedule.cpp
  sharing.cpp
  tile.cpp
  weight_rows.cpp
  weight_tiles.cpp)

# Only these files may hold instructions that some x86-64 processor lacks.
mxkernels_add_part(mxkernels_x86_simd
  simd/decode_fp4.cpp
  simd/decode_wide.cpp
  simd/dot.cpp
  simd/encode_fp4.cpp
  simd/encode_wide.cpp
  simd/epilogue.cpp
  simd/float_blocks.cpp
  simd/int16_blocks.cpp
  simd/integer_blocks.cpp
  simd/multiply_avx2.cpp
  simd/multiply_avx512.cpp
  simd/rotate.cpp
  simd/transpose.cpp)
target_compile_options(mxkernels_x86_simd PRIVATE -mavx2 -mfma -mf16c)
set_source_files_properties(simd/multiply_avx512.cpp PROPERTIES
  COMPILE_OPTIONS "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mavx512vnni")
