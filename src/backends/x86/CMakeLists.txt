mxkernels_add_part(mxkernels_x86 backend.cpp cpu.cpp)
