"""Small designs for the decision tests, whose calls are given as data."""

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.layout.design import Design

LEDGERS_A_DAY = 17_280
ALICE = sl.account("alice")


class Toy(sl.Model):
    """Its path never depends on what it reads."""

    @sl.entry_point
    def act(self, caller, *actions):
        for verb, name, *rest in actions:
            key = self.keys.get(name)
            arguments = rest[: len(key.key.shape.arguments)] if key else ()
            match verb:
                case "read":
                    key.get(*arguments)
                case "write":
                    key.set(*arguments, to=bytes(rest[-1]))
                case "remove":
                    key.remove(*arguments)
                case "pay":
                    self.token.transfer(caller, self.address, 1)
                case "fail":
                    sl.require(False, "Refused")


def toy(keys, steps, ttl=None, **settings):
    """`steps` are waits, and lists of actions that alice makes in one call."""

    def story(contract, parameters):
        for step in steps:
            if isinstance(step, sl.Wait):
                yield step
            elif callable(step):
                step(contract)
            else:
                contract.act(ALICE, *step)

    keys = {name: {"type": "Bytes", "tier": "persistent"} | key for name, key in keys.items()}
    design = Design({"format": 1, "name": "toy", "keys": keys, "ttl": ttl or {}}, "toy")
    return plan_for(design, model=sl.Contract(Toy, sl.Parameters, [sl.Scenario(story)]), **settings)


def days(count, **freedom):
    return sl.Wait(round(count * sl.DAY), **freedom)


def policy(threshold_days, extend_to_days, *on):
    threshold, extend_to = (
        round(each * LEDGERS_A_DAY) for each in (threshold_days, extend_to_days)
    )
    return {"threshold": threshold, "extend_to": extend_to} | ({"on": on} if on else {})
