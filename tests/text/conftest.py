from itertools import cycle, islice

import pytest

from pairwright.config import TrainOptions
from pairwright.files import open_corpus
from pairwright.text.transform import Transform
from pairwright.training.preparation import choose_transform
from pairwright.training.survey import take_survey


@pytest.fixture(scope="session")
def learn():
    """The transform of these sources and targets, as it is after being stored. The shorter list is repeated."""

    def learn(sources, targets, base=None, **options):
        pairs = list(islice(zip(cycle(sources), cycle(targets)), max(len(sources), len(targets))))
        found = take_survey(open_corpus(pairs), 1, hold_out=False)
        return Transform.from_stored(*choose_transform(found, TrainOptions(**options), base).to_stored())

    return learn
