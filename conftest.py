"""Chooses the GPU that tests and doctests run on: a real one, the emulator, or none."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests import emulator

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

SUMMARIES = {
    "real": "GPU tests ran on a REAL GPU: {}",
    "emulated": "GPU tests ran on the EMULATOR, not on a real GPU",
    "none": "NO GPU tests ran, real or emulated{}",
}


# Nearly every test in these compiles a function, as many doctests do.
COMPILING = (
    "tests/trace/",
    "tests/launch/",
    "tests/maths/",
    "tests/special/",
    "tests/stats/",
    "tests/quad/",
    "tests/qmc/test_integrate",
    "tests/tabulate/",
    "tests/ode/",
    "tests/swarm/",
    "tests/fit/",
    "tests/orbits/",
    "tests/localize/",
    "tests/dask/",
    "tests/frameworks/",
    "tests/stencil/test_evolve",
    "tests/stencil/test_physics",
)

# These try only Python and text.
ONCE = ("tests/cli/test_command", "tests/interface/test_manual")

# These run their functions for longer than they compile them.
COMPUTING = (
    "tests/localize/test_localize",
    "tests/quad/test_random_integrals",
    "tests/quad/test_cubature",
    "tests/qmc/test_integrate_errors",
    "tests/qmc/test_integrate_hidden",
    "tests/qmc/test_integrate_adapted",
    "tests/orbits/",
    "tests/swarm/",
    "tests/fit/",
    "tests/stencil/",
    "docs/adaptive_sampling",
    "docs/qmc",
    "docs/orbits",
    "docs/swarm",
)
NOT_INLINED = ["-Og", "-fno-inline", "-Dalways_inline=unused"]

# These take longest, so they start first, and the other processes share the rest.
LONG = ("tests/quad/test_random_integrals", "tests/orbits/test_orbits", "tests/faults/")

# These test the generated code itself, so they choose their own flags.
GENERATING = ("tests/trace/", "tests/maths/")


def pytest_addoption(parser):
    parser.addoption(
        "--gpu",
        choices=["auto", *SUMMARIES],
        default="auto",
        help="auto takes a real GPU if there is one, and else the emulator; real fails without one",
    )
    parser.addoption(
        "--quick-compile",
        action="store_true",
        help="optimise little for the CPU in doctests, and in the tests that are not essential",
    )


def probe_real_gpu():
    """Ask in another process, since the emulator cannot replace a driver that has been loaded."""
    code = "import gpuint; gpuint.synchronize('cuda'); print(gpuint.info()['cuda:0'])"
    root = Path(__file__).parent
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=root)
    return done.returncode == 0, (done.stdout or done.stderr).strip().splitlines()[-1]


def pytest_configure(config):
    asked = config.getoption("--gpu")
    config.gpu, config.gpu_detail, config.emulator = asked, "", None
    os.environ.pop("GPUINT_DEVICE", None)
    os.environ.setdefault("GPUINT_CACHE_DIR", str(Path(__file__).parent / "build/kernel-cache"))
    if asked in ("auto", "real"):
        found, config.gpu_detail = probe_real_gpu()
        if asked == "real" and not found:
            raise pytest.UsageError(f"--gpu=real needs a GPU. {config.gpu_detail}")
        config.gpu = "real" if found else "emulated"
    if config.gpu == "emulated":
        try:
            config.emulator = emulator.load()
        except emulator.NoCompilerError as error:
            if asked == "emulated":
                raise pytest.UsageError(str(error)) from None
            config.gpu, config.gpu_detail = "none", f". {error}"


@pytest.hookimpl(
    trylast=True
)  # so that a case runs on each device in turn, and can share its answer
def pytest_generate_tests(metafunc):
    """`device` is each device; `gpu` leaves out the CPU, and `fast_device` an emulated GPU."""
    kind = metafunc.config.gpu
    gpus = [] if kind == "none" else ["cuda"]
    choices = {
        "device": ["cpu", *gpus],
        "gpu": gpus,
        "fast_device": ["cpu", *gpus] if kind == "real" else ["cpu"],
    }
    for name, devices in choices.items():
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, devices)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that compile functions are `essential` only where marked, and most others are."""
    items.sort(key=lambda item: not item.nodeid.startswith(LONG))
    for item in items:
        compiles = item.nodeid.startswith(COMPILING) and "test_gauss_nodes" not in item.nodeid
        if item.nodeid.startswith("tests/") and not (compiles or item.nodeid.startswith(ONCE)):
            item.add_marker("essential")


@pytest.fixture(autouse=True)
def _quick_compile(request):
    """Products are never fused in a user's function, so its results are the same at any level."""
    test = request.node
    if (
        request.config.getoption("--quick-compile")
        and test.nodeid.startswith((*COMPILING, "docs/", "gpuint/"))
        and not test.nodeid.startswith(GENERATING)
        and not test.get_closest_marker("essential")
    ):
        from gpuint._compilers import host_compiler

        level = ["-O1"] if test.nodeid.startswith(COMPUTING) else NOT_INLINED
        options = [*host_compiler.options(), *level]
        request.getfixturevalue("monkeypatch").setattr(host_compiler, "options", lambda: options)


def pytest_collection_finish():
    gc.freeze()  # or the garbage collector would walk every module and test, again and again


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.write_sep("-", SUMMARIES[config.gpu].format(config.gpu_detail), bold=True)
