"""Programs written against a release keep working. So lines of names.txt are only added, or given
further keywords: `python -m scripts.public_names` prints the new list."""

import pkgutil
from pathlib import Path

import gpuint
from scripts import public_names


def test_every_public_name_and_signature():
    assert public_names.listing() == Path(__file__).with_name("names.txt").read_text().splitlines()


def test_all_other_modules_are_private():
    modules = {each.name for each in pkgutil.iter_modules(gpuint.__path__)}
    assert {name for name in modules if name[0] != "_"} <= {*gpuint.__all__, "jax", "torch"}
