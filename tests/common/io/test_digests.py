import os

import pytest

from unsmear.common.io.digests import digests_aside, file_digest

# FIPS 180-2, appendix B.
ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
MILLION_A = "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"


def test_digests_are_the_same_aside_and_are_not_kept_after_the_block(tmp_path, monkeypatch):
    monkeypatch.setattr("unsmear.common.io.digests._BLOCK_BYTES", 300_000)
    named, other = tmp_path / "named", tmp_path / "other"
    named.write_text("a" * 1_000_000)
    other.write_text("abc")
    with digests_aside([tmp_path / "missing", tmp_path, named]):
        assert [file_digest(named), file_digest(other)] == [MILLION_A, ABC]
    named.write_text("abc")
    assert file_digest(named) == ABC


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_left_to_its_reader(tmp_path):
    os.mkfifo(tmp_path / "pipe")  # opening it would wait for ever
    (tmp_path / "file").write_text("abc")
    with digests_aside([tmp_path / "pipe", tmp_path / "file"]):
        assert file_digest(tmp_path / "file") == ABC
