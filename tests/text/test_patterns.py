import random
from datetime import date, timedelta

import pytest

from pairwright.text.patterns import learn_patterns


@pytest.mark.parametrize("form", ["{y}-{m:02}-{d:02}", "{d:02}.{m:02}.{y}", "{m}/{d}/{y}"])
def test_junk_and_dates_that_do_not_exist_are_doubted(form):
    rng = random.Random(0)
    days = [date(1990, 1, 1) + timedelta(rng.randrange(12_000)) for _ in range(200)]
    targets = [form.format(y=day.year, m=day.month, d=day.day) for day in days]
    patterns = learn_patterns([f"{day:%d %B %Y}" for day in days], targets)
    assert patterns.doubt("29 February 2004", form.format(y=2004, m=2, d=29)) is None
    assert "not a date" in patterns.doubt("29 February 2005", form.format(y=2005, m=2, d=29))
    assert patterns.doubt("29 Febuary 2004", targets[0]) == "unknown word: febuary"
    assert patterns.doubt("see notes", targets[0]) == "the input is unlike the examples"


def test_other_numbers_need_not_be_dates():
    versions = [f"{major}.{minor}.{patch}" for major in range(1, 5) for minor in range(8) for patch in range(5)]
    assert learn_patterns([f"v{version}" for version in versions], versions).doubt("v1.40.50", "1.40.50") is None
