"""A bare ctypes client of the mocks, for the emulator's own tests."""

import ctypes
from ctypes import byref, c_char_p, c_double, c_size_t, c_uint64, c_void_p

from cuda.pathfinder import load_nvidia_dynamic_lib

from tests import emulator

KERNEL = """#include "maths/prelude.h"
struct arguments { double *out, *in; int64_t n; %s };
enum { THREADS = 384 };
extern "C" __global__ void __launch_bounds__(THREADS, 2) kernel(GI_ARGUMENT arguments p) {
    int t = threadIdx.x;
    %s
}
"""


class Failure(Exception):
    """Its arguments are the code, and the function's name or the compiler's log."""


class Card:
    """Loads the emulator. `card.cuInit(0)` calls the driver and raises Failure on an error."""

    def __init__(self, start=True, **settings):
        self.control = emulator.load(**settings)
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.nvrtc = ctypes.CDLL(load_nvidia_dynamic_lib("nvrtc").abs_path)
        if start:
            self.cuInit(0)
            self.contexts = [self.get(c_uint64, "cuDevicePrimaryCtxRetain", i) for i in (0, 1)]
            properties = [(ctypes.c_int * 22)(1, 0, 1, i) for i in (0, 1)]
            self.pools = [self.get(c_uint64, "cuMemPoolCreate", each) for each in properties]
            self.use(0)

    def __getattr__(self, name):
        def call(*arguments):
            wide = [c_uint64(each) if isinstance(each, int) else each for each in arguments]
            if code := getattr(self.driver, name)(*wide):
                raise Failure(code, name)

        return call

    def get(self, kind, name, *arguments):
        """Call a function that answers through its first argument."""
        answer = kind()
        getattr(self, name)(byref(answer), *arguments)
        return answer.value

    def use(self, device):
        self.cuCtxSetCurrent(self.contexts[device])
        self.pool = self.pools[device]

    def wait(self):
        self.cuStreamSynchronize(None)

    def empty(self, n):
        return self.get(c_uint64, "cuMemAllocFromPoolAsync", 8 * n, self.pool, None)

    def read(self, address, n):
        host = (c_double * n)()
        self.cuMemcpyDtoHAsync_v2(host, address, 8 * n, None)
        self.wait()
        return list(host)

    def compile(self, body, fields="", options=("--gpu-architecture=sm_90", "--std=c++17")):
        def strings(*texts):
            return (c_char_p * len(texts))(*(text.encode() for text in texts))

        nvrtc, program, size = self.nvrtc, c_void_p(), c_size_t()
        prelude = (emulator.ROOT / "csrc/maths/prelude.h").read_text()
        headers = 1, strings(prelude), strings("maths/prelude.h")
        source = (KERNEL % (fields, body)).encode()
        assert nvrtc.nvrtcCreateProgram(byref(program), source, b"test.cu", *headers) == 0
        code = nvrtc.nvrtcCompileProgram(program, len(options), strings(*options))
        product = "ProgramLog" if code else "CUBIN"
        assert getattr(nvrtc, f"nvrtcGet{product}Size")(program, byref(size)) == 0
        output = ctypes.create_string_buffer(size.value)
        assert getattr(nvrtc, f"nvrtcGet{product}")(program, output) == 0
        assert nvrtc.nvrtcDestroyProgram(byref(program)) == 0
        if code:
            raise Failure(code, output.value.decode())
        return output.raw

    def load(self, image):
        module = self.get(c_uint64, "cuModuleLoadData", image)
        return self.get(c_uint64, "cuModuleGetFunction", module, b"kernel")

    def kernel(self, body):
        return self.load(self.compile(body))

    def launch(self, kernel, out=0, source=0, n=0, grid=(1, 1, 1), block=(1, 1, 1)):
        argument = (c_uint64 * 3)(out, source, n)
        pointers = (c_void_p * 1)(ctypes.addressof(argument))
        self.cuLaunchKernel(kernel, *grid, *block, 0, None, pointers, None)

    def run(self, body, size, source=0, n=0, blocks=1, threads=1):
        """Run a kernel that writes `size` doubles to p.out, and return them."""
        out = self.empty(size)
        self.launch(self.kernel(body), out, source, n, (blocks, 1, 1), (threads, 1, 1))
        return self.read(out, size)
