# Spack supplies a recipe's names through this one import, and has no package that mypy could read.
# ruff: noqa: F403, F405
# mypy: disable-error-code="import-not-found, name-defined, misc"
from pathlib import Path

from spack.package import *


class Mxkernels(CMakePackage, CudaPackage, ROCmPackage):
    """Microscaled (MX) quantisation and GEMM for Kokkos applications."""

    git = Path(__file__).parents[3].as_uri()  # the clone that holds this recipe

    version("main", branch="main")

    variant("openmp", default=True, description="Use all the host's cores")
    variant("io", default=True, description="Build MXKernels::io, for checkpoints")
    variant("tools", default=True, when="+io", description="Build the mxk tool")
    variant("blas", default=False, description="Build the blas backend, on Kokkos Kernels")
    variant("shared", default=False, description="Build shared libraries")

    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("kokkos@3.4:5")
    depends_on("kokkos+openmp", when="+openmp")
    depends_on("kokkos-kernels+blas", when="+blas")
    depends_on("kokkos-kernels+cuda+cublas", when="+blas+cuda")
    depends_on("kokkos-kernels+rocblas", when="+blas+rocm")
    depends_on("nlohmann-json", when="+io", type="build")
    depends_on("cli11", when="+tools", type="build")

    # The backends follow Kokkos's, so the two must agree.
    depends_on("kokkos~cuda", when="~cuda")
    depends_on("kokkos~rocm", when="~rocm")
    depends_on("cuda@12.1:", when="+cuda")
    depends_on("hip@6.4:", when="+rocm")
    requires("^kokkos+cuda_lambda", when="+cuda ^kokkos@:4")
    for arch in CudaPackage.cuda_arch_values:
        depends_on(f"kokkos+cuda cuda_arch={arch}", when=f"+cuda cuda_arch={arch}")
    for arch in ROCmPackage.amdgpu_targets:
        depends_on(f"kokkos+rocm amdgpu_target={arch}", when=f"+rocm amdgpu_target={arch}")
        if arch == "gfx950":
            depends_on("hip@7:", when=f"+rocm amdgpu_target={arch}")
    conflicts("+cuda", when="cuda_arch=none", msg="name your GPU, as in cuda_arch=90")

    def cmake_args(self) -> list[str]:
        options = [
            self.define("Kokkos_ROOT", self.spec["kokkos"].prefix),
            self.define_from_variant("MXKernels_ENABLE_IO", "io"),
            self.define("MXKernels_ENABLE_TOOLS", self.spec.satisfies("+tools")),
            self.define_from_variant("MXKernels_ENABLE_BLAS", "blas"),
            self.define_from_variant("BUILD_SHARED_LIBS", "shared"),
            self.define("MXKernels_ENABLE_TESTS", False),
            self.define("MXKernels_ENABLE_PERF_TESTS", False),
            self.define("MXKernels_ENABLE_EXAMPLES", False),
        ]
        if self.spec.satisfies("+rocm"):
            options.append(self.define("CMAKE_CXX_COMPILER", self.spec["hip"].hipcc))
        return options
