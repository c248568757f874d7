import runpy
from pathlib import Path

import pytest

from benchmarks import worlds

ADAPTER = Path(worlds.__file__).with_name("search.py")


@pytest.mark.parametrize("kind", worlds.KINDS)
def test_the_adapter_gets_each_kind_of_world_right(kind):
    search = runpy.run_path(str(ADAPTER))["search"]
    right, wrong, _ = worlds.score(lambda w: search(w.blind()), [worlds.make(kind, seed) for seed in (1000, 1001)])
    assert (right, wrong) == (100, 0)
