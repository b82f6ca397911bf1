"""Seeded random layouts with workloads, for property tests."""

from random import Random

from splitlab.layout.design import Design

LEDGERS_A_DAY = 17_280
TIERS = ("instance", "persistent", "persistent", "temporary")
TYPES = ("u32", "i128", "bool", "Address", "String", "Bytes", "Vec<Address>", "Map<u32, String>")
NEEDS = ("forever", "forever", "one call", "2 days", "30 days", "100 days", "1 year")
# A key's argument, and what a call fills it with.
ARGUMENTS = (("", ""), ("(Address)", "(users)"), ("(u64)", "(items)"), ("(String)", "(items)"))
TRIGGERS = (["create"], ["write"], ["read", "write"])


def random_design(seed, waits=1):
    """`waits` multiplies every wait and the workload's length, and changes nothing else.

    Its settings include `users`, `items` and `days`, and `text_bytes` if any text is stored.
    """
    return Design(random_document(seed, waits), f"random-{seed}")


def random_document(seed, waits=1):
    """The layout as it would be read from a file."""
    random = Random(seed)
    keys, phrases = {}, {}
    for name in (f"K{number}" for number in range(random.randint(2, 6))):
        argument, filled = random.choices(ARGUMENTS, weights=(4, 4, 3, 1))[0]
        keys[name], phrases[name] = _key(random, f"DataKey::{name}{argument}"), name + filled
    policies = {tier: _policy(random) for tier in sorted(set(TIERS)) if random.random() < 0.5}
    if "instance" in policies and random.random() < 0.7:
        policies["instance"]["on"] = ["call"]

    def days(*choices):
        return f"{random.choice(choices) * waits} days"

    everyone = {"each": ["users"], "by": "users"}
    written = [phrase for phrase in phrases.values() if random.random() < 0.8]
    calls = {"start": everyone | {"over": days(0, 10), "writes": written}}
    for number in range(random.randint(1, 4)):
        call = everyone | {"after": "start", "wait": days(0, 1, 5, 25, 70, 130)}
        call["open"] = random.random() < 0.5
        if random.random() < 0.6:
            call["every"] = days(7, 30, 60, 100)
            call |= {"times": random.randint(1, 4)} if random.random() < 0.7 else {}
        for name in random.sample(sorted(keys), random.randint(1, min(3, len(keys)))):
            verbs = ["needs", "reads", "reads", "writes", "writes", "forbids", "removes"]
            verb = random.choice(verbs + ["appends"] * 5 * ("<" in keys[name]["type"]))
            call.setdefault(verb, []).append(phrases[name])
            if verb == "forbids":
                call.setdefault("writes", []).append(phrases[name])
        calls[f"call_{number}"] = call
    counts = {"users": random.randint(1, 4), "items": random.randint(1, 3)}
    workload = {"counts": counts, "days": 200 * waits, "calls": calls}
    return {"format": 1, "name": "random", "ttl": policies, "keys": keys, "workload": workload}


def _key(random, shape):
    key = {
        "key": shape,
        "type": random.choice(TYPES),
        "tier": random.choice(TIERS),
        "role": random.choice(("record", "record", "guard", "cache")),
        "needed": random.choice(NEEDS),
    }
    if random.random() < 0.2:
        key["ttl"] = _policy(random)
    if key["tier"] == "temporary" and random.random() < 0.2:
        key["ttl_is_deadline"] = True
    return key


def _policy(random):
    extend_to = random.choice((1, 7, 30, 90, 170)) * LEDGERS_A_DAY
    threshold = extend_to // random.choice((1, 2, 7))
    return {"threshold": threshold, "extend_to": extend_to, "on": random.choice(TRIGGERS)}
