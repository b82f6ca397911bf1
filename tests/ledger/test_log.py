"""A long run keeps no values, and works them out again when they are asked for."""

import pytest

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.simulation.scenario import play

PLAN = plan_for("stream", streams=3, scenario="closed")


def played(plan, run_again=None):
    model = plan.deploy()
    story = plan.scenario.story(model, plan.parameters)
    if run_again:
        with model.env.store.log.without_values(lambda: run_again().env.store.log):
            play(model.env, story)
    else:
        play(model.env, story)
    return model


def accesses(model):
    trace = model.env.trace()
    return list(map(trace.access, range(len(trace))))


def test_forgotten_values_come_back_once_and_later_calls_keep_their_own():
    reruns = []
    whole, light = played(PLAN), played(PLAN, lambda: reruns.append(played(PLAN)) or reruns[0])
    assert light.env.store.log.contents == []
    for model in (whole, light):
        model.env.trace()
        assert model.approve(sl.account("alice"), 5).ok
    assert light.env.trace().fees == whole.env.trace().fees
    assert not reruns
    assert accesses(light) == accesses(whole)
    assert len(reruns) == 1


def test_the_values_of_a_run_that_went_otherwise_are_not_shown():
    light = played(PLAN, lambda: played(PLAN.but({"duration_days": 181})))
    with pytest.raises(sl.InputError, match="went otherwise"):
        accesses(light)


def test_a_trace_is_unchanged_by_later_calls():
    model = played(PLAN)
    early = model.env.trace()
    rows, rent = len(early), early.rent.sum()
    call = model.approve(sl.account("alice"), 5)
    late = model.env.trace()
    assert (len(early), len(early.requests), early.rent.sum()) == (rows, rows, rent)
    assert late.rent[late.rows(call)].sum() == call.rent > 0


def test_a_long_plan_keeps_no_values_and_still_shows_them(monkeypatch):
    whole = PLAN.play().model
    monkeypatch.setattr("splitlab.simulation.plan.VALUES_KEPT_TO_CALLS", 5)
    light = PLAN.play().model
    assert light.env.store.log.contents == []
    assert accesses(light) == accesses(whole)
