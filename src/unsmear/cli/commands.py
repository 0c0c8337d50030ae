"""The tree of subcommands. A run loads only its own: building them all takes a tenth of a small run."""

from collections.abc import Callable, Sequence
from importlib import import_module

import typer

# By name, the module under cli/ and the function in it.
_NEUTRON = {
    "unfold": "neutron.unfold:unfold",
    "fold": "neutron.fold:fold",
    "calibrate": "neutron.calibrate:calibrate",
    "plan": "neutron.plan:plan",
    "list": "neutron.listing:list_embedded",
    "generate": "neutron.generate:generate",
    "train": "neutron.train:train",
    "tune": "neutron.tune:tune",
}
_EVENTS = {
    "simulate": "events.model:simulate",
    "train": "events.model:train",
    "unfold": "events.unfold:unfold",
    "test": "events.unfold:test",
    "closure": "events.checks:closure",
    "scan": "events.checks:scan",
    "compare": "events.checks:compare",
}
# The command itself, and its subcommand `events`.
_OF_BOTH = {
    "demo": ("neutron.unfold:demo", "events.checks:demo"),
    "study": ("neutron.study:study", "events.checks:study"),
}


def add_commands(app: typer.Typer, arguments: Sequence[str]) -> None:
    """The command that `arguments` start with; or all, for the help and for a name that is mistyped."""
    first, second, *_ = *arguments, "", ""
    if first in _NEUTRON:
        app.command(first)(_loaded(_NEUTRON[first]))
        return
    events = typer.Typer(
        help="From a simulation and measured events to a true spectrum.", no_args_is_help=True
    )
    if first == "events" and second in _EVENTS:
        events.command(second)(_loaded(_EVENTS[second]))
    else:
        for group, commands in ((app, _NEUTRON), (events, _EVENTS)):
            for name, place in commands.items():
                group.command(name)(_loaded(place))
        for name, (own, of_events) in _OF_BOTH.items():
            group = typer.Typer()
            group.callback(invoke_without_command=True)(_loaded(own))
            group.command("events")(_loaded(of_events))
            app.add_typer(group, name=name)
    app.add_typer(events, name="events")


def _loaded(place: str) -> Callable[..., None]:
    module, function = place.split(":")
    return getattr(import_module(f"{__package__}.{module}"), function)
