"""The figures of the events side. Run it with the names of sections, or with none for all."""

import events_accuracy
import events_speed
from measure import print_sections

SECTIONS = {
    "likelihood": events_accuracy.likelihood,
    "simulation": events_accuracy.simulation,
    "per-event": events_speed.network,
    "binned": events_speed.binned,
    "event-commands": events_speed.commands,
}

if __name__ == "__main__":
    print_sections(SECTIONS)
