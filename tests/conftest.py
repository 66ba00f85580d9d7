import pytest
from hypothesis import settings

import pictures
import underpaint

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def document():
    return underpaint.decompose(pictures.photo())
