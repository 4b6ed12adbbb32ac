"""Which build a dispatch gets, from plain figures."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kconfig.workflows.building.choice import (
    MOST_CANDIDATES,
    Cause,
    GiveUp,
    Keep,
    Origin,
    Reason,
    Terms,
    Trial,
    Try,
    Wait,
    flaw,
    next_step,
)
from kconfig.workflows.building.figures import Figures
from kconfig.workflows.building.reasons import history

GOOD = Figures(scratch_bytes=0, matrix_instructions=8, widest_load_bytes=16, estimated_seconds=1)
DEFAULT = Trial(Origin.DEFAULT, GOOD, is_calibrated=True)
FAULTS = (
    Cause.NOT_COMPILED,
    Cause.TIMED_OUT,
    Cause.DROPPED,
    Cause.KNOWN_WRONG,
    Cause.BEYOND_DEVICE,
    Cause.WRONG,
)
LAST = Terms(has_more=False)


def ours(fault=None, origin=Origin.SEARCH, **figures):
    reason = fault and Reason(fault, 1)
    return Trial(origin, replace(GOOD, **figures), reason, has_intrinsic=True, is_calibrated=True)


def faulty_default(cause):
    return replace(DEFAULT, fault=Reason(cause, 1))


def test_a_pick_without_a_flaw_is_kept_at_once():
    assert next_step(DEFAULT, [], Terms()) == Try()
    assert next_step(DEFAULT, [ours()], Terms()) == Keep(0, Reason(Cause.NO_WORSE))


@pytest.mark.parametrize(
    ("figures", "cause"),
    [
        ({"scratch_bytes": 4}, Cause.SCRATCH),
        ({"matrix_instructions": 0}, Cause.NO_MATRIX_INSTRUCTIONS),
        ({"widest_load_bytes": 2}, Cause.NARROW_LOADS),
        ({"estimated_seconds": 2}, Cause.SLOWER),
    ],
)
def test_a_flawed_pick_loses_to_the_default(figures, cause):
    assert flaw(ours(**figures), DEFAULT, Terms()).cause is cause
    assert next_step(DEFAULT, [ours(**figures)], LAST) == Keep(None)


@pytest.mark.parametrize(
    ("is_wide", "seconds", "wins"), [(False, 0.7, True), (True, 0.7, False), (True, 0.2, True)]
)
def test_lanes_replace_matrix_instructions_in_a_wide_product_only_by_far(is_wide, seconds, wins):
    lanes = replace(ours(matrix_instructions=0, estimated_seconds=seconds), has_intrinsic=False)
    kept = next_step(DEFAULT, [lanes], replace(LAST, suits_matrix_units=is_wide))
    assert kept.place == (0 if wins else None)


def test_a_spill_asks_for_a_lighter_candidate():
    assert next_step(DEFAULT, [ours(scratch_bytes=4)], Terms()) == Try(lighter=True)
    assert next_step(DEFAULT, [ours(scratch_bytes=4), ours()], Terms()).place == 1


def test_unknown_scratch_is_not_taken_for_none():
    spilling = replace(DEFAULT, figures=replace(GOOD, scratch_bytes=64))
    assert next_step(spilling, [ours()], Terms()).merit.cause is Cause.LESS_SCRATCH
    assert next_step(spilling, [ours(scratch_bytes=None)], Terms()).merit.cause is Cause.NO_WORSE


def test_a_factor_is_given_only_where_the_model_was_checked():
    quick = ours(estimated_seconds=0.5)
    assert next_step(DEFAULT, [quick], Terms()).merit == Reason(Cause.FASTER, 2)
    unchecked = replace(quick, is_calibrated=False)
    assert next_step(DEFAULT, [unchecked], Terms()).merit == Reason(Cause.FASTER)


def test_a_measured_winner_beats_any_estimate():
    winner = ours(origin=Origin.RECORD, estimated_seconds=9, scratch_bytes=4)
    assert next_step(DEFAULT, [winner], LAST) == Keep(0, Reason(Cause.WON_IN_TUNING))
    assert next_step(DEFAULT, [], Terms(default_has_won=True)).place is None
    assert next_step(faulty_default(Cause.WRONG), [], Terms(default_has_won=True)) == Try()


def test_a_late_default_gets_more_time_only_if_nothing_else_is_left():
    late = faulty_default(Cause.TIMED_OUT)
    assert next_step(late, [ours()], LAST).place == 0
    assert next_step(late, [], LAST) == Wait()
    assert next_step(late, [], replace(LAST, was_patient=True)) == GiveUp()


def test_a_pin_never_falls_back_to_the_default():
    pinned = replace(LAST, is_pinned=True)
    assert next_step(DEFAULT, [ours(Cause.NOT_COMPILED)], pinned) == GiveUp()
    assert next_step(DEFAULT, [ours(estimated_seconds=9)], pinned).place == 0


def trials(origin):
    figures = st.builds(
        Figures,
        scratch_bytes=st.sampled_from([None, 0, 8]),
        matrix_instructions=st.sampled_from([None, 0, 4]),
        widest_load_bytes=st.sampled_from([None, 2, 16]),
        estimated_seconds=st.sampled_from([None, 1.0, 3.0]),
    )
    faults = st.none() | st.builds(Reason, st.sampled_from(FAULTS), st.just(1.0))
    return st.builds(Trial, st.just(origin), figures, faults, st.booleans(), st.booleans())


@given(
    trials(Origin.DEFAULT),
    st.lists(trials(Origin.SEARCH), max_size=MOST_CANDIDATES),
    st.builds(Terms, st.booleans(), st.booleans(), st.booleans(), st.booleans()),
)
def test_a_faulty_build_is_never_kept_and_a_right_one_never_given_up(default, tried, terms):
    step = next_step(default, tried, terms)
    if isinstance(step, Keep):
        assert not (default if step.place is None else tried[step.place]).fault
        assert all(history(default, tried, terms, step))
    elif isinstance(step, Try):
        assert terms.has_more and len(tried) < MOST_CANDIDATES
    else:
        assert all(each.fault for each in tried) and (default.fault or terms.is_pinned)
