"""Sizes and encodings, against values built apart with stellar-sdk alone."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stellar_sdk import Address, scval, xdr

import splitlab as sl
from splitlab.layout.scvals import from_scval, to_scval
from splitlab.layout.syntax import Types
from splitlab.layout.values import ABSENT, Map, Vec, val_size

NAMES = st.from_regex(r"[a-z][a-z0-9_]{0,20}", fullmatch=True)


def integers(bits, signed):
    return st.integers(-(2 ** (bits - 1)) * signed, 2 ** (bits - signed) - 1)


ADDRESSES = st.builds(
    lambda make, key: make(key).address,
    st.sampled_from([Address.from_raw_account, Address.from_raw_contract]),
    st.binary(min_size=32, max_size=32),
)
SCALARS = {
    "u32": (integers(32, False), scval.to_uint32),
    "i32": (integers(32, True), scval.to_int32),
    "u64": (integers(64, False), scval.to_uint64),
    "i64": (integers(64, True), scval.to_int64),
    "u128": (integers(128, False), scval.to_uint128),
    "i128": (integers(128, True), scval.to_int128),
    "U256": (integers(256, False), scval.to_uint256),
    "I256": (integers(256, True), scval.to_int256),
    "Timepoint": (integers(64, False), scval.to_timepoint),
    "Duration": (integers(64, False), scval.to_duration),
    "bool": (st.booleans(), scval.to_bool),
    "()": (st.none(), lambda _: scval.to_void()),
    "Bytes": (st.binary(), scval.to_bytes),
    "BytesN<5>": (st.binary(min_size=5, max_size=5), scval.to_bytes),
    "String": (st.text(), scval.to_string),
    "Symbol": (NAMES, scval.to_symbol),
    "Address": (ADDRESSES.map(sl.address), lambda address: scval.to_address(address.name)),
}
COMPOUNDS = ["option", "vec", "map", "tuple", "struct", "enum", "numbered"]


def random_type(draw, definitions, depth):
    """A type's spelling, and a function that draws a value of it with its SCVal."""
    kind = draw(st.sampled_from(COMPOUNDS * 3 * bool(depth) + list(SCALARS)))
    if kind in SCALARS:
        values, build = SCALARS[kind]
        return kind, lambda: (value := draw(values), build(value))
    parts = [random_type(draw, definitions, depth - 1) for _ in range(draw(st.integers(1, 3)))]
    (item, one), spellings, name = parts[0], [text for text, _ in parts], f"T{len(definitions)}"
    labels = draw(st.lists(NAMES, min_size=len(parts), max_size=len(parts), unique=True))
    key, one_key = random_type(draw, definitions, 0)

    def value():
        values, scvals = zip(*(each() for _, each in parts), strict=True)
        items = [one() for _ in range(draw(st.integers(0, 3)) if kind in ("vec", "map") else 0)]
        match kind, draw(st.booleans()):
            case "option", present:
                return (values[0], scvals[0]) if present else (None, scval.to_void())
            case "vec", growable:
                held = (Vec if growable else tuple)(value for value, _ in items)
                return held, scval.to_vec([built for _, built in items])
            case "map", _:
                pairs = dict(zip(dict(one_key() for _ in items).items(), items, strict=False))
                built = scval.to_map({k[1]: v[1] for k, v in pairs.items()})
                return {k[0]: v[0] for k, v in pairs.items()}, built
            case "tuple", _:
                return values, scval.to_tuple_struct(scvals)
            case "struct", _:
                fields = dict(zip(labels, scvals, strict=True))
                return dict(zip(labels, values, strict=True)), scval.to_struct(fields)
            case "enum", True:
                return "Unit", scval.to_enum("Unit", None)
            case "enum", False:
                return ("WithData", *values), scval.to_enum("WithData", list(scvals))
        return "B", scval.to_uint32(7)

    listed = ", ".join(spellings)
    definitions[name] = {
        "option": f"Option<{item}>",
        "vec": f"Vec<{item}>",
        "map": f"Map<{key}, {item}>",
        "tuple": f"({listed},)",
        "struct": dict(zip(labels, spellings, strict=True)),
        "enum": ["Unit", f"WithData({listed})"],
        "numbered": {"A": 0, "B": 7},
    }[kind]
    return name, value


@given(st.data())
@settings(max_examples=300)
def test_size_and_encoding_equal_stellar_sdks(data):
    definitions = {}
    spelling, draw_value = random_type(data.draw, definitions, depth=3)
    type_, (value, expected) = Types(definitions).type(spelling), draw_value()
    encoded, val = expected.to_xdr_bytes(), type_.encode(value)
    assert type_.size(value) == val_size(val) == len(encoded)
    assert type_.fixed_size in (None, len(encoded))
    assert to_scval(val).to_xdr_bytes() == encoded
    assert from_scval(xdr.SCVal.from_xdr_bytes(encoded)) == val
    assert type_.encode(type_.decode(val, sdk=27)) == val


@given(st.lists(st.tuples(st.sampled_from("aiw"), st.integers(0, 99), st.text(max_size=9))))
def test_every_version_of_a_vec_keeps_its_items_and_size(steps):
    type_, versions = Types({}).type("Vec<String>"), [(Vec(), [])]
    for step, which, item in steps:
        vec, items = versions[which % len(versions)]
        if step == "w" and items:
            rest = list(items)
            rest.remove(items[which % len(items)])
            versions.append((vec.without(items[which % len(items)]), rest))
        elif step == "i" and items == sorted(items):
            versions.append((vec.inserted(item), sorted([*items, item])))
        else:
            versions.append((vec.appended(item), [*items, item]))
        if which % 2:  # so that later versions carry its size on
            type_.size(versions[-1][0])
    for vec, items in versions:
        assert list(vec) == [vec[index] for index in range(len(vec))] == items
        assert type_.size(vec) == len(
            scval.to_vec(list(map(scval.to_string, items))).to_xdr_bytes()
        )


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 5), st.none() | NAMES), max_size=40))
def test_every_version_of_a_map_stays_as_it_was(steps):
    type_, versions = Types({}).type("Map<u32, String>"), [({}, {})]
    for which, key, value in steps:
        old, pairs = versions[which % len(versions)]
        pairs = {k: v for k, v in (pairs | {key: value}).items() if v is not None}
        versions.append((type_.changed(old, key, value or ABSENT), pairs))
    for map_, pairs in versions + versions[::-1]:
        assert (dict(map_), len(map_)) == (pairs, len(pairs))
        assert repr(map_) == repr(dict(map_))
        encoded = {scval.to_uint32(k): scval.to_string(v) for k, v in pairs.items()}
        assert type_.size(map_) == len(scval.to_map(encoded).to_xdr_bytes())


def test_changing_a_map_measures_only_the_changed_pair():
    measured = []
    map_ = Map({}, 0, lambda key, value: measured.append(key) or 1, 0)
    for key in range(100):
        map_ = map_.changed(key, "value")
    assert (map_.total, measured) == (100, list(range(100)))


def test_appending_measures_only_the_new_item():
    measured, vec = [], Vec()
    measure = lambda item: measured.append(item) or 1  # noqa: E731
    for item in range(100):
        vec = vec.appended(item)
        assert vec.total(measure) == item + 1
    assert measured == list(range(100))


def test_a_type_may_hold_a_vec_of_itself():
    tree = Types({"Tree": {"children": "Vec<Tree>"}}).type("Tree")
    leaf = scval.to_struct({"children": scval.to_vec([])})
    expected = scval.to_struct({"children": scval.to_vec([leaf])})
    assert tree.size({"children": [{"children": []}]}) == len(expected.to_xdr_bytes())


@pytest.mark.parametrize(
    ("shape", "arguments", "expected"),
    [
        ("DataKey::Admin", (), scval.to_enum("Admin", None)),
        ('"admin"', (), scval.to_symbol("admin")),
        ('symbol_short!("admin")', (), scval.to_symbol("admin")),
        ('String("the admin")', (), scval.to_string("the admin")),
        ("7u32", (), scval.to_uint32(7)),
        ("u64", (7,), scval.to_uint64(7)),
        ('("pen", id: u64)', (7,), scval.to_enum("pen", scval.to_uint64(7))),
        ("A::B(C::D(u32))", (7,), scval.to_enum("B", scval.to_enum("D", scval.to_uint32(7)))),
    ],
)
def test_keys_encode_as_contracttype_does(shape, arguments, expected):
    key = Types({}).shape(shape)
    assert to_scval(key.encode(arguments)) == expected
    assert key.size(arguments) == len(expected.to_xdr_bytes())
    assert key.matches(from_scval(expected))
    assert not key.matches(from_scval(scval.to_enum("Other", None)))


@pytest.mark.parametrize(
    ("one", "other", "overlap"),
    [
        ("A::Hot(u64)", "B::Hot(u64)", True),
        ("A::Hot(u64)", '("Hot", u64)', True),
        ("A::Hot(u64)", "(Symbol, u64)", True),
        ("A::Pause(Kind)", "A::Pause(Other::Stream)", True),
        ("A::Hot(u64)", "A::Hot(u32)", False),
        ("A::Hot(u64)", "A::Hot(u64, u64)", False),
        ("A::Admin", '"Admin"', False),
        ("A::Pause(Kind)", "A::Pause(Other::Group)", False),
    ],
)
def test_keys_overlap_by_what_is_stored(one, other, overlap):
    names = Types({"Kind": ["Protocol", "Stream"]})
    assert names.shape(one).overlaps(names.shape(other)) is overlap
    assert names.shape(other).overlaps(names.shape(one)) is overlap
