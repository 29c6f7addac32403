"""The screening test for an undeclared edge direction."""

import pytest

import wgsrc
from wgsrc.diagnosis import direction
from wgsrc.diagnosis.direction import has_informative_direction
from wgsrc.studies.traps import trap_graph


@pytest.mark.parametrize("seed", range(8))
def test_random_direction_is_uninformative_under_homophily(monkeypatch, seed):
    monkeypatch.setattr(direction, "MAX_SAMPLES", 1000)
    assert not has_informative_direction(wgsrc.planted_graph(10_000, 20, 4, seed=seed))
    assert not has_informative_direction(trap_graph("none", True, seed))


def test_edges_sorted_by_class_have_an_informative_direction():
    assert has_informative_direction(trap_graph("sorted pairs", False))
