from itertools import count, islice

import pytest

from unsmear.common.parallel import read_ahead


@pytest.mark.parametrize("length", [0, 1, 2, 50])
def test_reading_ahead_keeps_every_item_and_the_order(length):
    assert list(read_ahead(str, range(length))) == [(number, str(number)) for number in range(length)]


def test_it_holds_only_a_few_items_at_a_time():
    numbers = count()
    assert len(list(islice(read_ahead(str, numbers), 10))) == 10
    assert next(numbers) < 20
