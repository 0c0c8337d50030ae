import gzip
from contextlib import suppress

import awkward as ak
import numpy as np
import polars as pl
import pytest
import uproot
from hypothesis import given
from hypothesis import strategies as st

from unsmear import InputError
from unsmear.events.io.table import EventTable, write_events
from unsmear.events.io.tables import text as event_csv

ROWS = 30_000  # enough to be read in blocks
VALUES = {"e1": np.arange(ROWS) / 8, "e2": np.where(np.arange(ROWS) % 3, 1.25, np.nan)}
PLAIN = "e1,e2\n" + "".join(f"{a},{b}\n".replace("nan", "") for a, b in zip(*VALUES.values(), strict=True))
PACKED = gzip.compress(PLAIN.encode())
GEANT4 = "#class tools::wcsv::ntuple\n#title hits\n#separator 44\n#column double e1\n#column double e2\n"


@pytest.fixture(params=[0, 10**9], ids=["polars", "python"])
def in_blocks(monkeypatch, request):
    monkeypatch.setattr(event_csv, "_SPLIT_BYTES", request.param)
    monkeypatch.setattr(event_csv, "_BLOCK_BYTES", 100_000)


def read(path):
    chunks = list(EventTable.open(path, ["e1", "e2"]).chunks(["e1", "e2"]))
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in VALUES}


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet", "a.root"])
def test_what_is_written_is_read_back(tmp_path, name):
    write_events(
        tmp_path / name,
        [{key: part[at : at + 10_000] for key, part in VALUES.items()} for at in range(0, ROWS, 10_000)],
    )
    np.testing.assert_equal(read(tmp_path / name), VALUES)


@pytest.mark.parametrize("rows", [50, ROWS])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "Run 7, June\n\n" + text.replace("e1,e2", "E1 (MeV),E2 (MeV)").replace("\n", "\r\n"),
        lambda text: text.replace(",\n", ",nan\n").replace(",", "   "),
        lambda text: text.replace(",\n", ",n/a\n").replace(",", "\t"),
        lambda text: "".join(f",{line},\n" for line in text.splitlines()),
        lambda text: GEANT4 + text.partition("\n")[2],
    ],
)
@pytest.mark.usefixtures("in_blocks")
def test_tables_as_people_save_them(tmp_path, change, rows):
    (tmp_path / "a.csv").write_text(change("".join(PLAIN.splitlines(True)[: rows + 1])))
    np.testing.assert_equal(
        read(tmp_path / "a.csv"), {name: values[:rows] for name, values in VALUES.items()}
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1.5,oops", "'oops' is not a number"),
        ("1,5,2,5", "4 cells"),
        ("inf,1", "'inf'"),
        ("#DIV/0!,1", "DIV"),
    ],
)
@pytest.mark.usefixtures("in_blocks")
def test_a_bad_row_far_down_is_named(tmp_path, row, cause):
    (tmp_path / "a.csv").write_text(f"{PLAIN}{row}\n")
    with pytest.raises(InputError, match=f"line {ROWS + 2}.*{cause}"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize("word", ["NA", "-", "n/a", "nan", ""])
@pytest.mark.usefixtures("in_blocks")
def test_a_word_for_a_missing_value_may_first_appear_far_down(tmp_path, word):
    rows = [f"{value},1.25" for value in VALUES["e1"]]
    rows[-5] = rows[-5].replace(",1.25", f",{word}")
    (tmp_path / "a.csv").write_text("\r\n".join(["e1,e2", *rows, "", ""]))
    expected = np.where(np.arange(ROWS) == ROWS - 5, np.nan, 1.25)
    np.testing.assert_equal(read(tmp_path / "a.csv"), {"e1": VALUES["e1"], "e2": expected})


def test_damaged_files_are_refused(tmp_path):
    for name, content in (("a.csv.gz", PACKED[:-2000]), ("a.parquet", b"PAR1"), ("a.root", b"root" * 200)):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match="afresh"):
            read(tmp_path / name)


def test_one_of_several_trees_must_be_named(tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        file["hits"], file["other"] = VALUES, {"x": np.ones(3)}
    with pytest.raises(InputError, match=r"a\.root:NAME.*hits"):
        read(tmp_path / "a.root")
    np.testing.assert_equal(read(tmp_path / "a.root:hits"), VALUES)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.usefixtures("in_blocks")
def test_a_short_row_far_down_shifts_nothing(tmp_path, separator):
    text = PLAIN.replace(",\n", ",nan\n") + "7.5\n1.5,2.5,\n"
    (tmp_path / "a.csv").write_text(text.replace(",", separator))
    with pytest.raises(InputError, match=f"line {ROWS + 2}: 1 cells"):
        read(tmp_path / "a.csv")


@pytest.mark.usefixtures("in_blocks")
def test_whole_numbers_at_the_start_do_not_settle_the_decimal_mark(tmp_path):
    start = "e1;e2\n" + "1200;3400\n" * ROWS
    (tmp_path / "a.csv").write_text(start + "1,500;2,25\n")
    assert read(tmp_path / "a.csv")["e1"][-1] == 1.5
    (tmp_path / "a.csv").write_text(start + "1,500;2,250\n")
    with pytest.raises(InputError, match="thousands separator"):
        read(tmp_path / "a.csv")


@given(st.integers(0, 60_000), st.integers(1, 255))
def test_a_changed_byte_in_a_packed_file_is_noticed(tmp_path_factory, place, change):
    packed, path = bytearray(PACKED), tmp_path_factory.getbasetemp() / "changed.csv.gz"
    packed[10 + place] ^= change
    path.write_bytes(packed)
    with suppress(InputError):
        np.testing.assert_equal(read(path), VALUES)


def test_several_files_are_read_in_turn(tmp_path):
    for name, rows in (("a1.csv", slice(10)), ("a2.csv", slice(10, 20)), ("b.root", slice(20, None))):
        write_events(tmp_path / name, [{key: VALUES[key][rows] for key in ("e2", "e1")}])
    np.testing.assert_equal(read([tmp_path / "a*.csv", f"{tmp_path}/b*.root:events"]), VALUES)
    with pytest.raises(InputError, match="twice"):
        read([tmp_path / "a*.csv", tmp_path / "a1.csv"])
    (tmp_path / "c.csv").write_text("e1 (keV),e2\n1,2\n")
    with pytest.raises(InputError, match="one unit"):
        read([tmp_path / "a1.csv", tmp_path / "c.csv"])


def masked(values):
    return np.ma.array(np.nan_to_num(values, nan=-999), mask=np.isnan(values))


@pytest.mark.parametrize(
    "convert",
    [
        lambda: {name: masked(values) for name, values in VALUES.items()},
        lambda: np.rec.fromarrays(VALUES.values(), names=list(VALUES)),
        lambda: np.ma.array(
            np.rec.fromarrays([masked(each).data for each in VALUES.values()], names=list(VALUES)),
            mask=np.rec.fromarrays(map(np.isnan, VALUES.values()), names=list(VALUES)),
        ),
        lambda: ak.nan_to_none(ak.zip(VALUES)),
        lambda: pl.DataFrame(VALUES, nan_to_null=True).lazy(),
        lambda: {"E1": list(VALUES["e1"]), "e2": masked(VALUES["e2"]).tolist()},
    ],
)
def test_arrays_of_every_kind(convert):
    np.testing.assert_equal(read(convert()), VALUES)


@pytest.mark.parametrize("kind", ["awkward", "lists", "polars", "a.parquet", "a.root", "tree"])
def test_one_object_is_picked_from_a_jagged_branch(tmp_path, kind):
    jets = [[50.0, 30.0], [], [70.0]]
    pl.DataFrame({"pt": jets}).write_parquet(tmp_path / "a.parquet")
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mktree("events", {"pt": "var * float64"}).extend({"pt": ak.Array(jets)})
    with uproot.open(tmp_path / "a.root") as file:
        sources = {"awkward": ak.Array({"pt": jets}), "lists": {"pt": jets}, "tree": file["events"]}
        table = EventTable.open(
            (sources | {"polars": pl.DataFrame({"pt": jets})}).get(kind, tmp_path / kind), []
        )
        (chunk,) = table.chunks(["pt[0]", "PT[1]", "pt[-1]", "pt[-2]"])
        nan = np.nan
        np.testing.assert_equal(
            list(chunk.values()), [[50, nan, 70], [30, nan, nan], [30, nan, 70], [50, nan, nan]]
        )
        with pytest.raises(InputError, match=r"as in 'pt\[0\]'"):
            list(table.chunks(["pt"]))


@pytest.mark.parametrize("repeats", [1, ROWS])
@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.root", None])
@pytest.mark.usefixtures("in_blocks")
def test_a_column_of_text_is_a_category(tmp_path, name, repeats):
    source = {"kind": np.tile(["proton", "", "3He", "Proton"], repeats), "e": np.ones(4 * repeats)}
    if name:
        write_events(tmp_path / name, [source])
    table = EventTable.open(tmp_path / name if name else source, ["kind"])
    assert (table.categories("kind"), table.categories("e")) == (("3He", "proton"), None)
    indices = np.concatenate([c["kind"] for c in table.chunks(["e", "kind"], {"kind": ("proton", "3He")})])
    np.testing.assert_equal(indices, np.tile([0, np.nan, 1, 0], repeats))
    for categories in (None, {"kind": ("proton",)}):
        with pytest.raises(InputError, match="kind"):
            list(table.chunks(["kind"], categories))
