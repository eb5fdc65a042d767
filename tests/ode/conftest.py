import pytest

import gpuint


@pytest.fixture
def groups(monkeypatch):
    """The threads that each launch has given a trajectory."""
    solver, sizes = gpuint._core.solve_function, []

    def launch(call):
        sizes.append(call[2][3])
        return solver(call)

    monkeypatch.setattr(gpuint._core, "solve_function", launch)
    return sizes
