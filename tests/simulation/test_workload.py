import pickle
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import splitlab as sl
from splitlab.analysis.subjects import plan_for
from splitlab.layout.design import Design
from splitlab.layout.scvals import to_scval

PAIRS = """
[keys]
AllPairs = { type = "Vec<Address>", tier = "instance" }
Page = { key = "DataKey::Page(u32)", type = "Vec<Address>", tier = "persistent" }
Pair = { key = "DataKey::Pair(u32)", type = "Address", tier = "persistent" }
Seen = { type = "Map<Address, u32>", tier = "persistent" }
[workload]
counts = { pairs = 250 }
contracts = ["pairs"]
[workload.calls.create]
each = "pairs"
"""
FLAG = """
[keys.Flag]
type = "bool"
tier = "temporary"
{key}
[workload.calls.set]
writes = ["Flag"]
[workload.calls.test]
needs = ["Flag"]
wait = "{wait}"
"""
RICH = """
[types]
Kind = ["Plain", "Named(String, u64)"]
Level = { Low = 1, High = 5 }
Tree = { children = "Vec<Tree>", note = "Option<Bytes>" }
Pair = { a = "Address", b = "Symbol" }
[keys]
Config = { type = "(Level, Val, (), Map<Symbol, Vec<Kind>>)", tier = "instance" }
Tree = { key = "DataKey::Tree(BytesN<32>, Pair)", type = "Tree", tier = "persistent" }
Note = { key = '("note", String, Kind)', type = "Kind", tier = "temporary" }
"""


def design(text):
    return Design({"format": 1, "name": "test", **tomllib.loads(text)}, "test.toml")


def simulate(text, **settings):
    return sl.simulate(design(text), **settings)


def sizes(run, name):
    return run.entries.loc[run.entries["name"] == name, "bytes"].tolist()


def days_of(run, name):
    calls = run.calls[run.calls["name"] == name]
    return ((calls["ledger"] - 1_000) / 17_280).tolist()


def errors(run):
    return run.calls["error"].dropna().tolist()


def test_one_vec_in_the_instance_holds_1634_contracts():
    run = simulate(PAIRS + 'appends = "AllPairs"', pairs=1_635)
    assert sizes(run, "Instance") == [148 + 40 * 1_634]
    assert errors(run) == ["contract_data_entry_size_bytes"]


def test_a_persistent_vec_barely_helps_but_an_entry_each_does():
    moved = simulate(PAIRS + 'appends = "AllPairs"', pairs=1_700, tier={"AllPairs": "persistent"})
    assert len(errors(moved)) == 1_700 - (65_536 - 96) // 40
    assert not errors(simulate(PAIRS + 'writes = "Pair(pairs)"', pairs=1_700))


@pytest.mark.parametrize("page", ["pairs / 100", "new / 100"])
def test_pages_fill_in_turn(page):
    run = simulate(PAIRS + f'appends = "pairs to Page({page})"')
    assert sizes(run, "Page") == [100 + 40 * n for n in (100, 100, 50)]


def test_a_map_grows_once_for_each_member():
    assert sizes(simulate(PAIRS + 'appends = "Seen"\ntimes = 3', pairs=5), "Seen") == [92 + 5 * 48]


def test_a_count_may_be_zero_unless_a_call_needs_one_of_its_members():
    assert simulate(PAIRS + 'appends = ["Seen"]', pairs=0).calls["name"].tolist() == [
        "upload",
        "deploy",
    ]
    with pytest.raises(sl.InputError, match="pairs: Input should be greater than or equal to 1"):
        simulate(PAIRS + '[workload.calls.look]\nreads = ["Pair(pairs)"]', pairs=0)


def test_rewriting_keeps_growth_and_removing_undoes_it():
    run = simulate(
        PAIRS
        + """appends = ["AllPairs", "Seen"]
        [workload.calls.drop]
        times = 2
        writes = "AllPairs"
        removes = ["pairs from AllPairs", "pairs from Seen", "Pair(9)", "pairs from Page(9)"]""",
        pairs=5,
    )
    assert (sizes(run, "Instance"), sizes(run, "Seen")) == ([148 + 3 * 40], [92 + 3 * 48])
    assert not errors(run)
    assert not sizes(run, "Page")


def test_an_archived_flag_is_restored_where_a_temporary_one_is_missing():
    text = FLAG.format(key="", wait="121 days")
    kept = simulate(text, tier={"Flag": "persistent"})
    assert not errors(kept)
    assert kept.expiries.set_index("name").loc["Flag", "outcome"] == "restored"
    assert errors(simulate(text)) == ["Missing"]


def test_a_temporary_entry_lives_exactly_the_minimum_whatever_was_meant():
    text = FLAG.format(key='needed = "100 ledgers"', wait="17,279 ledgers")
    assert not errors(simulate(text))
    assert errors(simulate(text, test_wait_ledgers=17_280)) == ["Missing"]
    assert not errors(simulate(text, ledger_target_close_time_milliseconds=4_321))


def test_faster_ledgers_lose_a_thirty_day_guard_on_day_24():
    key = 'needed = "30 days"\nttl = { threshold = 518_400, extend_to = 518_400, on = ["create"] }'
    text = FLAG.format(key=key, wait="30 days")
    assert not errors(simulate(text))
    [lost] = simulate(text, ledger_target_close_time_milliseconds=4_000).expiries.itertuples()
    assert (lost.outcome, round(lost.day)) == ("lost", 24)


def test_a_threshold_equal_to_extend_to_pays_on_every_call():
    text = """
    [ttl.persistent]
    threshold = 2_073_600
    extend_to = 2_073_600
    [keys.Price]
    key = "0u32"
    type = "BytesN<76>"
    tier = "persistent"
    [workload]
    days = 2
    calls.set = { writes = "Price" }
    calls.get = { reads = "Price", per_day = 1000, wait = "1 day" }
    """
    run = simulate(text)
    rents = run.calls.loc[run.calls["name"] == "get", "data_rent"].tolist()
    assert (sizes(run, "Price"), len(rents), rents[0]) == ([148], 1_000, 3_327)
    assert set(rents[1:]) == {1_250 + 21 + 3}  # the TTL entry's write, and 17 or 18 ledgers


def test_a_payout_to_everyone_stops_at_the_event_limit():
    text = """
    keys = {}
    [workload]
    counts = { users = 67 }
    calls.fund = { pays = "admin to contract" }
    calls.pay = { pays = "contract to all users" }
    """
    assert not errors(simulate(text))
    assert errors(simulate(text, users=68)) == ["tx_max_contract_events_size_bytes"]


def test_votes_extended_beyond_their_need_only_lapse():
    run = simulate(
        """
        [keys.Vote]
        key = "DataKey::Vote(u32, Address)"
        type = "bool"
        tier = "temporary"
        needed = "31 days"
        ttl = { threshold = 777_600, extend_to = 777_600, on = ["create"] }
        [workload]
        days = 100
        counts = { polls = 2, users = 4 }
        [workload.calls]
        open = { each = "polls", over = "40 days" }
        vote = { each = ["polls", "users"], by = "users", after = "open", over = "4 days", writes = "Vote" }
        tally = { each = "polls", after = "vote", wait = "27 days", needs = "Vote(polls, all users)" }
        """  # noqa: E501
    )
    assert days_of(run, "vote") == [0, 1, 2, 3, 20, 21, 22, 23]
    assert days_of(run, "tally") == [30, 50]
    assert not errors(run)
    assert run.expiries["outcome"].tolist() == ["lapsed"] * 8
    assert run.findings.query("key == 'Vote'").empty


@pytest.mark.parametrize(
    ("argument", "numbers"),
    [
        ("round", [0, 1, 2]),
        ("day", [0, 2, 4]),
        ("new", [0, 1, 2, 3, 4, 5]),
        ("latest", [0]),
        ("other pairs", [1, 0]),
        ("7", [7]),
    ],
)
def test_arguments(argument, numbers):
    run = simulate(PAIRS + f'every = "2 days"\ntimes = 3\nwrites = "Pair({argument})"', pairs=2)
    assert run.entries["key"].tolist()[2:] == [f"Pair({number})" for number in numbers]


def test_forbids_views_and_calls_that_never_happen():
    text = PAIRS + 'forbids = "Pair(0)"\nwrites = "Pair(0)"\n'
    assert errors(simulate(text, pairs=3)) == ["AlreadyExists"] * 2
    assert not sizes(simulate(text + "view = true"), "Pair")
    assert not days_of(simulate(text + "times = 0"), "create")


def test_writing_does_not_count_as_reading_and_extends_ignores_triggers():
    text = """
    ttl.persistent = { threshold = 3_000_000, extend_to = 3_000_000, on = ["read"] }
    keys.Fee = { type = "u32", tier = "persistent" }
    [workload.calls]
    early = { extends = "Fee" }
    __constructor = { writes = "Fee", times = 2 }
    bump = { extends = "Fee", times = 0 }
    """
    assert simulate(text).entries["live_until"].iloc[-1] == 1_000 + 2_073_599
    assert simulate(text, bump_times=1).entries["live_until"].iloc[-1] == 1_000 + 3_000_000


def test_waits_declare_their_slack_and_open_gaps():
    text = FLAG.format(key="", wait="3 days") + 'slack = "1 hour"\nopen = true'
    assert plan_for(design(text)).play().moments[-1].wait == (3 * sl.DAY, sl.HOUR, True)


def test_a_layout_without_a_workload_writes_every_key_and_says_so():
    run = simulate(RICH)
    assert {"Config", "Tree", "Note"} <= set(run.accesses["name"])
    assert (len(sizes(run, "Tree")), errors(run)) == (10, [])
    assert any("no [workload]" in line for line in run.assumptions)
    assert any("Tree.note" in line and "16 bytes" in line for line in run.assumptions)


@pytest.mark.parametrize(("key", "entries"), [("", 1), ("(Address)", 10)])
def test_the_assumed_workload_keeps_a_wide_layout_within_the_limits(key, entries):
    table = 'keys.K{0} = {{ key = "DataKey::K{0}{1}", type = "u32", tier = "persistent" }}\n'
    run = simulate("".join(table.format(n, key) for n in range(410)), days=31)
    assert (errors(run), len(sizes(run, "K0")), len(sizes(run, "K409"))) == ([], entries, entries)


def test_the_assumed_workload_takes_any_key_name_and_makes_the_calls_that_extend():
    run = simulate("""
        [keys."Cash  to (me)"]
        key = "DataKey::Cash"
        type = "u32"
        tier = "persistent"
        ttl = { threshold = 2_000_000, extend_to = 3_000_000, calls = ["bump"] }
    """)
    assert sizes(run, "Cash  to (me)") == [88]
    assert "Cash  to (me)" not in set(run.expiries["name"])


@given(st.integers(0, 40), st.integers(0, 4))
def test_made_up_values_are_as_large_as_their_xdr(text_bytes, list_items):
    plan = plan_for(design(RICH), text_bytes=text_bytes, list_items=list_items, users=2, days=20)
    for entry in plan.play().model.env.store.entries:
        if entry.family.kind == "data":
            encoded = (to_scval(val).to_xdr_bytes() for val in (entry.key, entry.stored.val))
            assert entry.size == 56 + sum(map(len, encoded))


@pytest.mark.parametrize(
    ("collection", "item_bytes"), [("Vec<Address>", 44), ("Map<Address, Vec<u32>>", 44 + 12 + 24)]
)
def test_a_long_made_up_value_is_sized_without_being_made(collection, item_bytes):
    text = f"""
    keys.All = {{ type = "{collection}", tier = "persistent" }}
    workload.counts.users = 50
    workload.lengths.All = 20_000
    workload.calls.save = {{ each = "users", writes = ["All"] }}
    """
    made = sl.account.cache_info().misses
    trace = simulate(text).trace
    assert sl.account.cache_info().misses - made < 100
    assert trace.calls[-1].usage.entry_bytes == 56 + 24 + 12 + 20_000 * item_bytes
    assert len(trace.access(len(trace) - 1).stored.value) == 20_000


def test_lengths_may_be_numbers_or_counts():
    run = simulate(
        """
        types.Poll = { title = "String", voters = "Vec<Address>" }
        keys.Poll = { type = "Poll", tier = "persistent" }
        [workload]
        counts.users = 2
        lengths = { Poll.title = 40, "Poll.voters" = "users" }
        calls.open.writes = "Poll"
        """,
        users=5,
    )
    assert sizes(run, "Poll") == [56 + 24 + 12 + (16 + 48) + (16 + 12 + 5 * 44)]
    assert "text_bytes" not in run.plan.setting_names()


def test_a_plan_survives_pickling():
    plan = plan_for(design(RICH), users=3)
    assert sl.simulate(pickle.loads(pickle.dumps(plan))).summary == sl.simulate(plan).summary


def test_calls_can_be_made_by_hand():
    model = sl.deploy(design(PAIRS + 'writes = "Pair(pairs)"'))
    assert model.create(sl.account("alice"), pairs=7).ok
    assert sl.record(model).entries["key"].iloc[-1] == "Pair(7)"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('writes = "Pairs(pairs)"', "create: writes 'Pairs.*did you mean 'Pair'"),
        ('writes = "Pair(pair)"', "unknown count 'pair'; did you mean 'pairs'"),
        ('writes = "Pair(pairs, 1)"', "has 1 to fill in, not 2"),
        ('writes = "Pair(pairs"', "write a key and its arguments"),
        ('writes = "Pair(pairs / 0)"', "write an argument"),
        ('appends = "Pair(pairs)"', "has type Address; name a Vec or Map"),
        ('reads = "pairs to Seen"', 'reads takes no "to"'),
        ('pays = "contract"', "who pays whom"),
        ('write = "Seen"', "did you mean 'writes'"),
        ('by = "pair"', "unknown caller"),
        ('after = "create"', "unknown earlier call"),
        ("wait = 30", 'such as "30 days"'),
        ('every = "1 day"', "repeats for ever"),
        ('every = "0 days"\ntimes = 2', "longer than 0"),
        ("times = 1_000_000", "250,000,000 calls"),
        ('times = 1_000\nreads = "Pair(all pairs)"', "about 62,500,000 accesses"),
        ("[workload.lengths]\nAllPair = 3", "did you mean 'AllPairs'"),
        ("[workload.lengths]\nAllPairs = -1", "from 0 to"),
    ],
)
def test_mistakes_are_named(line, message):
    with pytest.raises(sl.InputError, match=message):
        simulate(PAIRS + line)


@pytest.mark.parametrize("name", ["threshold", "keys", "calls", "admin", "_x"])
def test_a_count_cannot_take_a_name_in_use(name):
    with pytest.raises(sl.InputError, match="rename"):
        simulate(f"keys = {{}}\nworkload.counts.{name} = 1")


def test_a_dropped_cache_is_not_written_and_fails_only_a_call_that_needs_it():
    run = sl.simulate(
        design(FLAG.format(key='role = "cache"', wait="1 day")), tier={"Flag": "dropped"}
    )
    assert "Flag" not in run.entries["name"].tolist()
    assert run.calls.dropna(subset="error")[["name", "error"]].to_numpy().tolist() == [
        ["test", "Missing"]
    ]
