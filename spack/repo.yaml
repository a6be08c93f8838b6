repo:
  namespace: mxkernels
