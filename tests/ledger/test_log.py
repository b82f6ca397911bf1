"""A layout's run keeps no values, and works them out again when they are asked for."""

import pickle
from dataclasses import replace
from itertools import count
from unittest.mock import patch

import pytest
from stellar_sdk import scval

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.simulation.plan import Plan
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
    light = played(PLAN, lambda: played(PLAN.but({"duration_days": 400})))
    with pytest.raises(RuntimeError, match="went otherwise"):
        accesses(light)


def test_a_trace_is_unchanged_by_later_calls():
    model = played(PLAN)
    early = model.env.trace()
    rows, rent = len(early), early.rent.sum()
    call = model.approve(sl.account("alice"), 5)
    late = model.env.trace()
    assert (len(early), len(early.requests), early.rent.sum()) == (rows, rows, rent)
    assert late.rent[late.rows(call)].sum() == call.rent > 0


def test_a_plan_keeps_no_values_and_still_shows_them():
    light = PLAN.play().model
    assert light.env.store.log.contents == []
    assert accesses(light) == accesses(played(PLAN))


def test_a_trace_alone_keeps_no_values_and_shows_them_in_another_process():
    trace = PLAN.trace()
    assert {entry.content for entry in trace.entries} == {None}
    sent = pickle.loads(pickle.dumps(trace))
    shown = [access.stored for access in map(sent.access, range(len(sent)))]
    expected = [access.stored for access in accesses(played(PLAN))]
    assert [each and each.val for each in shown] == [each and each.val for each in expected]


def test_stepping_through_a_new_run_plays_it_once():
    with patch.object(Plan, "play", autospec=True, side_effect=Plan.play) as played_plan:
        assert sl.step(PLAN, 4).step.change("Stream(0)").after["stream_id"] == 0
    assert played_plan.call_count == 1


def test_keys_that_only_hash_alike_are_two_entries():
    env, keys = sl.Env(), [scval.to_int32(-1), scval.to_int32(-2)]
    assert hash(-1) == hash(-2)
    with env.call("set"):
        for key in keys:
            env.persistent.set(key, key)
    assert list(map(env.persistent.get, keys)) == keys


def test_a_users_own_scenario_is_never_played_again():
    amounts, models = count(7), []

    def differently_each_time(model, parameters):
        models.append(model)
        model.init(sl.account("admin"))
        model.approve(sl.account("alice"), next(amounts))
        yield sl.Wait(1)

    own = replace(PLAN.contract, scenarios=[sl.Scenario(differently_each_time)])
    trace = sl.simulate("stream", model=own).trace
    assert trace.access(len(trace) - 1).stored.value["amount"] == 7
    (model,) = models
    assert model.keys["Config"].get()["admin"] == sl.account("admin")


def test_the_instance_cannot_be_extended_between_calls_even_as_the_last_call_did():
    model = PLAN.deploy()
    with model.env.call("extend"):
        model.keys["Config"].extend_ttl(threshold=10, extend_to=20)
    with pytest.raises(sl.InputError, match="only change inside"):
        model.keys["Config"].extend_ttl(threshold=10, extend_to=20)
