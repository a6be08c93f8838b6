mxkernels_add_part(mxkernels_hip backend.cpp)
