"""From a simulation and a list of measured events to the true energy spectrum."""
