"""Well-known systems of ODEs, with their published or closed-form answers."""

import numpy as np
from scipy import integrate


def lorenz(t, state, rho):
    x, y, z = state
    return 10 * (y - x), x * (rho - z) - y, x * y - 2.666 * z


LORENZ_AT_1 = (-6.4495699849, -8.8925906752, 14.6519928988)  # from (1, 0, 0), with rho = 21


def robertson(t, y, k):
    slow, back, fast = k * y[0], 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
    return back - slow, slow - back - fast, fast


def van_der_pol(t, y, mu):
    return y[1], mu * (1 - y[0] ** 2) * y[1] - y[0]


def arenstorf(t, state):
    """Hairer, Norsett and Wanner, Solving Ordinary Differential Equations I, section II.0."""
    x, y, vx, vy = state
    mu = 0.012277471
    earth, moon = (1 - mu) / np.hypot(x + mu, y) ** 3, mu / np.hypot(x - 1 + mu, y) ** 3
    ax = x + 2 * vy - earth * (x + mu) - moon * (x - 1 + mu)
    return vx, vy, ax, y - 2 * vx - (earth + moon) * y


ARENSTORF_START = (0.994, 0, 0, -2.00158510637908252240537862224)
ARENSTORF_PERIOD = 17.0652165601579625588917206249


def hodgkin_huxley(t, state, current):
    """A squid's axon, in mV and ms. Two of its rates are 0 / 0 on the way to each spike."""
    v, m, h, n = state
    sodium, potassium = 120 * m**3 * h * (v - 50), 36 * n**4 * (v + 77)
    rates = [
        (m, 0.1 * (v + 40) / (1 - np.exp(-(v + 40) / 10)), 4 * np.exp(-(v + 65) / 18)),
        (h, 0.07 * np.exp(-(v + 65) / 20), 1 / (1 + np.exp(-(v + 35) / 10))),
        (n, 0.01 * (v + 55) / (1 - np.exp(-(v + 55) / 10)), 0.125 * np.exp(-(v + 65) / 80)),
    ]
    gates = [opening * (1 - gate) - closing * gate for gate, opening, closing in rates]
    return current - sodium - potassium - 0.3 * (v + 54.387), *gates


AXON_AT_REST = (-65, 0.05, 0.6, 0.32)


def swirl(t, y, k):
    """Nonlinear, coupled and forced, so that it tries every order condition."""
    turn, growth = k * (2 + np.cos(t)), 1 - y[0] ** 2 - y[1] ** 2
    return growth * y[0] - turn * y[1], growth * y[1] + turn * y[0]


def swirl_at(t, k):
    """Return its state, along the last axis but one of the result; it starts at (0.5, 0)."""
    radius, angle = (1 + 3 * np.exp(-2 * t)) ** -0.5, k * (2 * t + np.sin(t))
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], -2)


# Verwer (1994), Gauss-Seidel iteration for stiff ODEs from chemical kinetics. Each reaction has its
# reactants, its products and its rate constant.
POLLU = [
    ((0,), (1, 2), 0.35), ((1, 3), (0,), 26.6), ((4, 1), (0, 5), 1.23e4), ((6,), (4, 4, 7), 8.6e-4),
    ((6,), (7,), 8.2e-4), ((6, 5), (4, 7), 1.5e4), ((8,), (4, 7, 9), 1.3e-4),
    ((8, 5), (10,), 2.4e4), ((10, 1), (0, 9, 11), 1.65e4), ((10, 0), (12,), 9e3),
    ((12,), (0, 10), 0.022), ((9, 1), (0, 13), 1.2e4), ((13,), (4, 6), 1.88),
    ((0, 5), (14,), 1.63e4), ((2,), (3,), 4.8e6), ((3,), (15,), 3.5e-4), ((3,), (2,), 0.0175),
    ((15,), (5, 5), 1e8), ((15,), (2,), 4.44e11), ((16, 5), (4, 17), 1240), ((18,), (1,), 2.1),
    ((18,), (0, 2), 5.78), ((0, 3), (18,), 0.0474), ((18, 0), (19,), 1780), ((19,), (0, 18), 3.12),
]  # fmt: skip
POLLU_START = np.bincount([1, 3, 6, 7, 8, 16], [0.2, 0.04, 0.1, 0.3, 0.01, 0.007], 20)


def random_reactions(species, count, seed=0):
    """Return reactions that keep the number of molecules, with rates over six decades."""
    rng = np.random.default_rng(seed)
    drawn = (rng.integers(0, species, (2, rng.integers(1, 3))).tolist() for _ in range(count))
    return [(*sides, 10 ** rng.uniform(-1, 5)) for sides in drawn]


def by_loops(reactions):
    """Return mass action's f, with a factor on all the rates as its argument."""

    def f(t, y, speed):
        change = [0] * len(y)
        for reactants, products, k in reactions:
            rate = speed * k
            for i in reactants:
                rate = rate * y[i]
            for i in reactants:
                change[i] = change[i] - rate
            for i in products:
                change[i] = change[i] + rate
        return change

    return f


def by_matrices(reactions, species):
    reactants, products, k = zip(*reactions, strict=True)
    orders, made = (
        np.array([np.bincount(each, minlength=species) for each in side])
        for side in (reactants, products)
    )
    stoichiometry, k = (made - orders).T, np.array(k)
    return lambda t, y, speed: stoichiometry @ (speed * k * np.prod(y**orders, axis=1))


def bodies(t, y, masses):
    """Softened gravity, of all positions and then all velocities."""
    places, velocities = y.reshape(2, -1, 3)
    apart = places[None] - places[:, None]
    pulls = masses * (np.sum(apart**2, -1) + 0.01) ** -1.5
    return np.concatenate([velocities.ravel(), np.sum(pulls[..., None] * apart, 1).ravel()])


def lorenz96(t, y, forcing):
    return (np.roll(y, -1) - np.roll(y, 2)) * np.roll(y, 1) - y + forcing


def ring_of_cells(t, y, diffusion):
    return diffusion * (np.roll(y, 1) - 2 * y + np.roll(y, -1)) + y * (1 - y)


def by_scipy(f, t_span, y0, args=(), method="DOP853", rtol=1e-12, atol=1e-14, **options):
    """Return y at the end, or at `t_eval`."""
    result = integrate.solve_ivp(
        f, t_span, y0, method, args=args or None, rtol=rtol, atol=atol, **options
    )
    assert result.success, result.message
    return result.y if "t_eval" in options else result.y[:, -1]
