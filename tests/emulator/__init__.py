"""CUDA without a GPU: strict mocks for the driver, NVRTC, cuRAND and cuBLAS. See README.md."""

import ctypes
import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.emulator import real_curand

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DRIVER, NVRTC, CURAND = "libcuda.so.1", "libnvrtc.so.13", "libcurand.so.10"
CUBLAS, CUBLAS_LT = "libcublas.so.12", "libcublasLt.so.12"
HEADERS = ("driver", "library", "curand", "cublas")

C_FLAGS = "-std=gnu11 -D_GNU_SOURCE -O2 -g -fPIC -fvisibility=hidden -Wall -Wextra"

# These make a kernel call block.c before it touches memory. No sanitizer's own runtime is linked.
# gcc's thread sanitizer leaves out a thread's private variables, which makes it the fastest choice.
# clang's leaves out wide vectors too, so there the address sanitizer places the calls.
GCC_CHECKS = "-fsanitize=thread --param tsan-instrument-func-entry-exit=0"
CLANG_CHECKS = (
    "-fsanitize=kernel-address -mllvm -asan-instrumentation-with-call-threshold=0"
    " -mllvm -asan-stack=0 -mllvm -asan-globals=0"
)
UNDEFINED = "alignment,bounds,integer-divide-by-zero"


class BuildError(RuntimeError):
    """The mocks cannot be built."""


class NoCompilerError(BuildError):
    """The C or the C++ compiler is missing."""


def _variable(library, name):
    return ctypes.c_long.in_dll(library, f"emu_{name}")


def _count(name, doc):
    return property(lambda self: _variable(self._driver, name).value, doc=doc)


class Control:
    """Watches the mocks and plans their failures. Nothing here counts as a driver call."""

    def __init__(self, folder, driver, nvrtc):
        self.folder = folder
        self._driver = driver
        self._nvrtc = nvrtc

    calls = _count("calls", "Driver calls so far, other than cuGetErrorString.")
    launches = _count("launches", "Launches accepted so far.")
    allocations = _count("allocations", "Live allocations from a pool, and cuRAND's generators.")
    allocated_bytes = _count("allocated_bytes", "The size of those allocations.")
    unpooled = _count("unpooled", "Live allocations from cuMemAlloc.")
    pins = _count("pins", "Ranges of host memory that are pinned.")
    pinned_bytes = _count("pinned_bytes", "The size of those ranges.")
    modules = _count("modules", "Modules that are loaded.")
    events = _count("events", "Events not yet destroyed.")
    records = _count("records", "Events recorded, as before each wait that Ctrl-C can end.")
    waits_for_side = _count("waits_for_side", "Waits of the default stream for a side stream.")
    waits_by_side = _count("waits_by_side", "Waits of a side stream for the default stream.")
    context_waits = _count("context_waits", "Calls of cuCtxSynchronize.")
    contexts = _count("contexts", "Requests for a primary context, granted or not.")

    @property
    def init_called(self):
        """Whether cuInit was called, with or without success."""
        return _variable(self._driver, "init_calls").value > 0

    @property
    def current_device(self):
        """The device whose context is current in this thread, or None."""
        ordinal = self._driver.emu_current_device()
        return None if ordinal < 0 else ordinal

    @property
    def compilations(self):
        """How often NVRTC has run the compiler."""
        return _variable(self._nvrtc, "compilations").value

    @property
    def complaint(self):
        """The last broken rule, as it was printed to stderr, or an empty string."""
        text = ctypes.c_char.in_dll(self._driver, "emu_complaint")
        return ctypes.string_at(ctypes.addressof(text)).decode()

    @property
    def failed_function(self):
        """The function that the last `fail_call` struck, or None if it has not struck."""
        name = ctypes.c_char_p.in_dll(self._driver, "emu_failed_function").value
        return name and name.decode()

    def pinned_ranges(self):
        """Return the address and the size of each."""
        ranges = [(ctypes.c_size_t * 2)() for _ in range(self.pins)]
        for k, each in enumerate(ranges):
            self._driver.emu_read_pin(k, each)
        return list(map(tuple, ranges))

    def fail_call(self, k, code=2):
        """Make the k-th driver call from now return `code`, once. The next call is k = 1.

        The call has no effect, except that a wait still drains the queue. A fatal code sticks to
        the current context, or to both devices' contexts if none is current.
        """
        ctypes.c_char_p.in_dll(self._driver, "emu_failed_function").value = None
        _variable(self._driver, "failure_code").value = code
        _variable(self._driver, "failing_call").value = self.calls + k

    def refuse_context(self, device, code):
        """Make requests for a device's context return `code`, as a busy card does, or 0 again."""
        (ctypes.c_long * 2).in_dll(self._driver, "emu_context_result")[device] = code

    def occupy(self, device, size):
        """Let other programs hold `size` bytes of a device, which must be free, from now on."""
        (ctypes.c_long * 2).in_dll(self._driver, "emu_occupied")[device] = size

    def cancel_failure(self):
        """Drop a planned failure that has not struck."""
        _variable(self._driver, "failing_call").value = 0


def _compiler(variable, default):
    command = shlex.split(os.environ.get(variable) or default)
    path = shutil.which(command[0])
    if path is None:
        raise NoCompilerError(
            f"The CUDA emulator needs a C and a C++ compiler, but {command[0]} is not installed. "
            f"Install gcc and g++, or set {variable}."
        )
    # A sanitizer there is meant for users' functions. Kernels have the emulator's own checks.
    return [os.path.abspath(path), *(word for word in command[1:] if "sanitize" not in word)]


def _run(*command):
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    done = subprocess.run(command, cwd=HERE, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise BuildError(f"{shlex.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def build():
    """Build the mocks unless they are up to date, and return their folder."""
    cc, cxx = _compiler("CC", "cc"), _compiler("CXX", "c++")
    # The predefined macros tell both the compiler's version and the processor's instruction sets.
    macros = _run(*cxx, "-march=native", "-dM", "-E", "-x", "c++", os.devnull)
    checks = CLANG_CHECKS if "__clang__" in macros else GCC_CHECKS
    checks += f" -fsanitize={UNDEFINED} -fno-sanitize-recover={UNDEFINED}"

    sources = [path for path in HERE.iterdir() if path.suffix in (".c", ".h", ".hpp", ".sh")]
    sources += [Path(__file__), *(ROOT / f"csrc/runtime/{name}.h" for name in HEADERS)]
    key = [cc, cxx, sorted(macros.splitlines()), [path.read_bytes() for path in sorted(sources)]]
    home = (ROOT / "build/emulator").resolve()  # trees that link to one share compiled kernels too
    folder = home / hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    if (folder / "complete").exists():
        return folder

    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (folder / "complete").exists():
            return folder
        cc += [*C_FLAGS.split(), "-I", ROOT / "csrc"]
        libraries = {
            DRIVER: ["driver.c", "device.c"],
            NVRTC: ["nvrtc.c"],
            CURAND: ["curand.c", folder / DRIVER],
            CUBLAS: ["cublas.c", folder / DRIVER],
            CUBLAS_LT: ["-x", "c", os.devnull],  # the search for cuBLAS wants it too
        }
        for name, files in libraries.items():
            linking = ["-shared", f"-Wl,-Bsymbolic,-soname,{name}", "-pthread", "-ldl"]
            _run(*cc, *files, *linking, "-o", folder / name)
        _run(*cc, "-fno-stack-protector", "-c", "block.c", "-o", folder / "block.o")
        for name in ("compile.sh", "builtins.hpp", "module.h"):
            shutil.copy(HERE / name, folder)
        (folder / "compiler.sh").write_text(
            f'cxx() {{ {shlex.join(cxx)} "$@"; }}\ncxx_checked() {{ cxx {checks} "$@"; }}\n'
        )
        (folder / "complete").touch()
    return folder


def _preload(path, **settings):
    """Load a mock, so that whoever asks for its name from now on gets it."""
    try:
        ctypes.CDLL(path.name, os.RTLD_NOLOAD)
    except OSError:
        library = ctypes.CDLL(path)
    else:
        raise RuntimeError(f"{path.name} is already loaded. Load the emulator first, and once.")
    for name, value in settings.items():
        _variable(library, name).value = value
    return library


def load(
    *,
    driver=True,
    nvrtc=True,
    driver_version=13000,
    nvrtc_version=(13, 0),
    curand_version=10300,
    cublas_version=120400,
    compute_capability=(9, 0),
    memory=4 << 30,
    float64_ratio=2,
    watchdog=False,
    pools=True,
    init_result=0,
):
    """Put the mocks in place of the real libraries, for the rest of this process.

    Parameters
    ----------
    driver, nvrtc : bool
        Whether to load each mock. Leaving one out does not hide a real library. cuRAND's and
        cuBLAS's come with the driver's.
    driver_version, curand_version, cublas_version : int
        13000 stands for CUDA 13.0, 10300 for cuRAND 10.3, and 120400 for cuBLAS 12.4.
    nvrtc_version, compute_capability : (int, int)
        Major and minor numbers.
    memory : int
        Bytes on each device. Pools reserve them 2 MiB at a time.
    float64_ratio : int
        How many times faster float32 is said to be: 64 on a GeForce.
    watchdog : bool
        Whether kernels are said to have a time limit, as on a card with a display.
    pools : bool
        Whether the cards have memory pools, which a fraction of a vGPU lacks.
    init_result : int
        What cuInit returns.

    Returns
    -------
    Control

    Raises
    ------
    NoCompilerError
        If there is no C or no C++ compiler.
    """
    folder = build()
    driver_library = nvrtc_library = None
    if driver:
        driver_library = _preload(
            folder / DRIVER,
            driver_version=driver_version,
            architecture=10 * compute_capability[0] + compute_capability[1],
            memory=memory,
            float64_ratio=float64_ratio,
            watchdog=watchdog,
            pools=pools,
            init_result=init_result,
        )
        curand_library = _preload(folder / CURAND, curand_version=curand_version)
        real = (ctypes.c_char * 4096).in_dll(curand_library, "emu_real_curand")
        real.value = os.fsencode(real_curand.path())
        _preload(folder / CUBLAS_LT)
        _preload(folder / CUBLAS, cublas_version=cublas_version)
    if nvrtc:
        major, minor = nvrtc_version
        nvrtc_library = _preload(folder / NVRTC, nvrtc_major=major, nvrtc_minor=minor)
        script = (ctypes.c_char * 4096).in_dll(nvrtc_library, "emu_script")
        script.value = os.fsencode(folder / "compile.sh")
    return Control(folder, driver_library, nvrtc_library)
