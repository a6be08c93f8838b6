"""Runs a clang command that makes an AMD code object, with ROCm's optimiser and back end.

Usage: rocm_compile.py ROCM_LLVM_LIBRARY LLD CLANG ARGUMENT... -o CODE_OBJECT

ROCm's Python packages hold its LLVM but no clang, so an upstream clang serves as the front end.
"""

import ctypes
import re
import subprocess
import sys
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path

TRIPLE = b"amdgcn-amd-amdhsa"
# Values of LLVM-C's enumerations.
LEVEL_AGGRESSIVE, RELOC_PIC, CODE_MODEL_DEFAULT, OBJECT_FILE = 3, 2, 0, 1
# What a later clang writes and ROCm's LLVM does not know. The processor implies the features.
UNKNOWN_TO_ROCM = (
    rb' nocreateundeforpoison|(?<=fpext) contract|(?<=fptrunc) contract| "target-features"="[^"]*"'
)


class Llvm:
    """The C interface of an LLVM library."""

    def __init__(self, library: str, options: list[str]) -> None:
        self.library = ctypes.CDLL(library)
        for part in "TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser":
            name = f"InitializeAMDGPU{part}"  # which the older packages do not export
            self.call(name if hasattr(self.library, f"LLVM{name}") else f"InitializeAll{part}s")
        words = [word.encode() for word in ("rocm_compile", *options)]
        self.call("ParseCommandLineOptions", len(words), (c_char_p * len(words))(*words), None)

    def call(self, name: str, *arguments: object) -> c_void_p:
        function = getattr(self.library, f"LLVM{name}")
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def check(self, name: str, *arguments: object) -> None:
        """Calls a function whose last argument receives its error message."""
        message = c_char_p()
        if getattr(self.library, f"LLVM{name}")(*arguments, byref(message)):
            sys.exit(f"error: LLVM{name}: {(message.value or b'').decode()[:1000]}")

    def compile(self, ir: bytes, processor: str, output: Path) -> None:
        module, target = c_void_p(), c_void_p()
        buffer = self.call("CreateMemoryBufferWithMemoryRangeCopy", ir, c_size_t(len(ir)), b"IR")
        self.check("ParseIRInContext", self.call("ContextCreate"), buffer, byref(module))
        self.check("GetTargetFromTriple", TRIPLE, byref(target))
        settings = LEVEL_AGGRESSIVE, RELOC_PIC, CODE_MODEL_DEFAULT
        machine = self.call(
            "CreateTargetMachine", target, TRIPLE, processor.encode(), b"", *settings
        )
        # As clang sets them at -O3.
        passes = self.call("CreatePassBuilderOptions")
        for name in "LoopVectorization", "SLPVectorization", "LoopUnrolling", "LoopInterleaving":
            self.call(f"PassBuilderOptionsSet{name}", passes, 1)
        if error := self.call("RunPasses", module, b"default<O3>", machine, passes):
            sys.exit(f"error: {ctypes.string_at(self.call('GetErrorMessage', error)).decode()}")
        self.check("TargetMachineEmitToFile", machine, module, bytes(output), OBJECT_FILE)


def main(arguments: list[str]) -> None:
    if len(arguments) < 5 or arguments[-2] != "-o":
        sys.exit(__doc__)
    library, lld, *clang, _, output = arguments
    command = " ".join(clang)
    (processor,) = re.findall(r"--offload-arch=(\S+)", command)
    unoptimised = ["-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-"]
    ir = subprocess.run([*clang, *unoptimised], stdout=subprocess.PIPE, check=True).stdout

    relocatable = Path(output).with_suffix(".o")
    llvm = Llvm(library, re.findall(r"-mllvm[ =](\S+)", command))
    llvm.compile(re.sub(UNKNOWN_TO_ROCM, b"", ir), processor, relocatable)
    subprocess.run([lld, "-shared", relocatable, "-o", output], check=True)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except subprocess.CalledProcessError as failure:  # the tool has given its own message
        sys.exit(failure.returncode)
