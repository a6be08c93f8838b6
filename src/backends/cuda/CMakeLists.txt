mxkernels_add_part(mxkernels_cuda backend.cpp)
