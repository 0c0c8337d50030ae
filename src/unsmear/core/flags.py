"""Reasons to doubt a result."""

from typing import Self

# Flags that make a result unfit for use, not just limited.
_FAILURES = ("inconsistent", "outlier", "suspects", "poor-fit", "no-signal", "response-spike")


class Flag(str):
    """A code such as 'outlier:5in', with plain words on what to do in `advice`."""

    advice: str

    def __new__(cls, code: str, advice: str = "") -> Self:
        flag = super().__new__(cls, code.replace(";", ","))  # summary.csv joins codes with semicolons
        flag.advice = advice
        return flag

    @property
    def kind(self) -> str:
        return self.partition(":")[0]

    @property
    def is_failure(self) -> bool:
        return self.kind in _FAILURES
