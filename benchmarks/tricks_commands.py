"""What the commands gain from each of their speed tricks, in wall time."""

import sys
import tempfile
from functools import partial

from events_speed import alpha_events, alpha_model, save_case
from measure import run_process, table
from sections import section, sized
from speed import in_turns, measurements, readings_file

# Each is run before the command, and takes one trick away.
ALL_COMMANDS = "import unsmear.cli.main as m; every = m.app_for; m.app_for = lambda arguments: every()"
SPINNING = "import os; os.environ['OPENBLAS_THREAD_TIMEOUT'] = '26'"
DIGESTS_LAST = "import contextlib, unsmear.cli.events.unfold as m; m.digests_aside = contextlib.nullcontext"
ONE_READER = "import unsmear.common.parallel as m; m.read_ahead = lambda f, items: ((i, f(i)) for i in items)"
WHOLE_ARRAYS = "import unsmear.events.histogram as m; m.PIECE_ROWS = 10**9"
EXACT_TAIL = "import unsmear.common.statistics as m; m.is_unlikely = lambda x, k, a: m.p_value(x, k) < a"


def command(change, *arguments):
    # The collector and OpenBLAS are set up first, as they would be before NumPy is imported.
    program = f"""
import gc, os
gc.set_threshold(500_000)
os.environ['OPENBLAS_THREAD_TIMEOUT'] = '18'
{change}
from unsmear.cli.main import console_script
console_script()"""
    return run_process(sys.executable, "-c", program, *arguments, "--overwrite")


@section()
def commands():
    with tempfile.TemporaryDirectory() as folder:
        readings = "unfold", readings_file(folder, measurements(500)), "--response", "ptb"
        histogram = "events", "unfold", *save_case(20)[1], "--method", "dagostini", "--no-report"
        model = "--model", alpha_model(), "--bins", "14:56:1", "--no-report"
        few, many = (
            ("events", "unfold", alpha_events(count), *model) for count in (10**4, sized(10**7, 10**6))
        )
        works = {"500 measurements, with the report": readings, "A histogram": histogram}
        works |= {"10⁴ events": few, "10⁷ events": many}
        batch, binned, short, long = works
        tricks = [
            ("Loading only the command that is run", binned, ALL_COMMANDS),
            ("Chernoff's bound in place of SciPy's import", binned, EXACT_TAIL),
            ("OpenBLAS's idle threads sleep", batch, SPINNING),
            ("The inputs' digests on another core", long, DIGESTS_LAST),
            ("Parsing blocks of text on all cores", long, ONE_READER),
            ("Binning in pieces, the simulation too", short, WHOLE_ARRAYS),
        ]
        rows = []
        for name, work, change in tricks:
            runs = [partial(command, each, *works[work], "--out", f"{folder}/out") for each in (change, "")]
            plain, tricked = in_turns(runs, sized(9, 1))
            rows.append([name, work, plain, tricked, f"{plain.seconds / tricked.seconds:.2f}×"])
    header = ["Trick", "Work", "Without", "With", "Gain"]
    return f"### In the commands\n\nWall time and peak memory of whole processes.\n\n{table(header, rows)}"
