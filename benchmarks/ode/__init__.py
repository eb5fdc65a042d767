"""`ode.solve`."""
