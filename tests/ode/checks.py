"""What the tests of ODEs share."""

import numpy as np

ADAPTIVE = ["dopri5", "dop853", "rodas"]
METHODS = [*ADAPTIVE, "rk4"]


def by(method, dt=0.01):
    return {"method": method, "dt": dt} if method == "rk4" else {"method": method}


def miss(got, expected):
    """Return the largest error, which is NaN if any value is."""
    got = np.asarray(got)
    assert got.shape == np.shape(expected)
    return np.max(abs(got - expected))


def marked(function, **attributes):
    """Return an event with some of `direction`, `terminal` and `jump`."""

    def event(*arguments):
        return function(*arguments)

    vars(event).update(attributes)
    return event
