"""From a simulation and measured events to the true energy spectrum.

`simulate` or `simulate_to` make events, `train` makes a model of them, and `unfold` applies it;
`unfold_histogram` takes a response matrix instead. `closure` and `compare` test a model, and `scan`
searches for a network.
"""

from unsmear.api.events_checking import closure, compare, scan
from unsmear.api.events_modelling import experiment, simulate, simulate_to, source, train
from unsmear.api.events_unfolding import unfold, unfold_histogram
from unsmear.events.energy_network import Design
from unsmear.events.model import EventModel
from unsmear.events.result import EventSpectrum
from unsmear.events.source import Peak

__all__ = [
    "Design", "EventModel", "EventSpectrum", "Peak", "closure", "compare", "experiment", "scan", "simulate",
    "simulate_to", "source", "train", "unfold", "unfold_histogram",
]  # fmt: skip
