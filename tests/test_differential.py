"""A small slice of the comparison that `tools/differential.py` makes at length."""

from tools import differential


def test_the_verifier_agrees_with_iree_on_random_configs(needs_iree):
    rows = differential.run(range(24), cache=None)
    assert {bool(row.errors) for row in rows} == {True, False}
    assert differential.summarise(rows)
