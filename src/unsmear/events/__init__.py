"""From measured events and a simulation to the true spectrum."""
