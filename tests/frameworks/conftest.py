import importlib.util
import os

import pytest

if not all(map(importlib.util.find_spec, ["jax", "torch"])):  # `make check-frameworks` has both
    collect_ignore_glob = ["*.py"]

os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")  # to compile sooner
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def pytest_itemcollected(item):
    """PyTorch warns of its own insides, such as the torch.jit behind its forward mode."""
    for category in ("DeprecationWarning", "FutureWarning", "UserWarning"):
        item.add_marker(pytest.mark.filterwarnings(f"ignore::{category}:torch"))


def _library(name, device):
    from tests.frameworks import libraries

    library = {"jax": libraries.Jax, "torch": libraries.Torch}[name](device)
    with library.in_use():
        yield library


@pytest.fixture(params=["jax", "torch"])
def library(request, fast_device):
    """Each library in turn, in double precision, with its arrays on each real device."""
    yield from _library(request.param, fast_device)


@pytest.fixture
def with_jax(fast_device):
    yield from _library("jax", fast_device)


@pytest.fixture
def with_torch(fast_device):
    yield from _library("torch", fast_device)
