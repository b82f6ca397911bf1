"""Layout types against real `#[contracttype]`s: every sample, read as every type, on two SDKs."""

import pytest

from splitlab.errors import Trap
from splitlab.layout.scvals import address, to_scval
from splitlab.layout.syntax import Types
from splitlab.layout.values import Tag
from tests.host import recording

RECORDED = recording.load()["contracttypes"]

# The types of sdk/contracttype.rs.
TYPES = Types(
    {
        "Pair": {"a": "u32", "b": "i128"},
        "Reordered": {"b": "i128", "a": "u32"},
        "OptionLast": {"a": "u32", "b": "i128", "c": "Option<u32>"},
        "OptionBetween": {"a": "u32", "aa": "Option<u32>", "b": "i128"},
        "Added": {"a": "u32", "b": "i128", "c": "u32"},
        "AddedUnit": {"a": "u32", "b": "i128", "c": "()"},
        "Removed": {"a": "u32"},
        "Renamed": {"a": "u32", "z": "i128"},
        "RenamedOption": {"a": "u32", "z": "Option<i128>"},
        "Retyped": {"a": "u64", "b": "i128"},
        "MadeOptional": {"a": "Option<u32>", "b": "Option<i128>"},
        "Sorted": dict.fromkeys(["b", "a_b", "a1", "ab", "a_very_long_name"], "u32"),
        "Outer": {"inner": "Pair"},
        "OuterChanged": {"inner": "OptionLast"},
        "One": "(u32,)",
        "Two": "(u32, u32)",
        "TwoOptional": "(u32, Option<u32>)",
        "Key": ["Admin", "Item(u32)", "Owned(u64, Address)", "Inner(Nested)"],
        "Nested": ["Data(u64)"],
        "Inserted": ["First", "Item(u32)", "Admin"],
        "RenamedVariant": ["Owner", "Thing(u32)"],
        "ChangedPayload": ["Admin(u32)", "Item(u64)"],
        "LongerPayload": ["Item(u32, Option<u32>)"],
        "NoPayload": ["Item"],
        "Level": {"Low": 1, "High": 2},
        "RenamedLevel": {"Small": 1, "Large": 2},
        "Renumbered": {"High": 1, "Low": 3},
    }
)
ACCOUNT = address("GAAQCAIBAEAQCAIBAEAQCAIBAEAQCAIBAEAQCAIBAEAQCAIBAEAQDZ7H")
CONTRACT = address("CAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABSC4")
PAIR = {"a": 1, "b": -2}
SAMPLES = {
    "pair": PAIR,
    "reordered": PAIR,
    "none_field": PAIR | {"c": None},
    "some_field": PAIR | {"aa": 3},
    "added": PAIR | {"c": 3},
    "unit_field": PAIR | {"c": None},
    "removed": {"a": 1},
    "renamed": {"a": 1, "z": -2},
    "renamed_option": {"a": 1, "z": -2},
    "retyped": PAIR,
    "made_optional": {"a": None, "b": -2},
    "sorted": {"b": 1, "a_b": 2, "a1": 3, "ab": 4, "a_very_long_name": 5},
    "outer": {"inner": PAIR},
    "outer_changed": {"inner": PAIR | {"c": 3}},
    "one": (1,),
    "two": (1, 2),
    "two_optional": (1, None),
    "unit_variant": "Admin",
    "tuple_variant": ("Item", 1),
    "two_payloads": ("Owned", 1, ACCOUNT),
    "nested_variant": ("Inner", ("Data", 1)),
    "inserted": ("Item", 1),
    "renamed_variant": ("Thing", 1),
    "changed_payload": ("Item", 1),
    "longer_payload": ("Item", 1, None),
    "no_payload": "Item",
    "level": "High",
    "renamed_level": "Small",
    "renumbered": "Low",
    "tuple": ("Item", 1),
    "none": None,
    "some": PAIR,
    "unit": None,
    "val": (Tag.U32, 7),
    "bool": True,
    "u32": 2**32 - 1,
    "i32": -(2**31),
    "u64": 2**64 - 1,
    "i64": -1,
    "u128": 2**128 - 1,
    "i128": -(2**127),
    "u256": 1,
    "i256": -1,
    "timepoint": 1,
    "duration": 1,
    "symbol": "longer_than_nine",
    "string": "café",
    "bytes": b"abcde",
    "bytes_n": b"abcd",
    "account": ACCOUNT,
    "contract": CONTRACT,
    "vec": (1, 2),
    "empty_vec": (),
    "vec_of_structs": (PAIR,),
    "vec_of_changed": (PAIR | {"c": None},),
    "empty_map": {},
    "number_keys": {1: True, -1: False},
    "symbol_keys": {"a": 1, "Z": 2, "_": 3},
    "address_keys": {CONTRACT: 1, ACCOUNT: 2},
    "mixed_keys": {(Tag.SYMBOL, "a"): 1, (Tag.U32, 9): 2},
}
CASES = [(sdk, name) for sdk, samples in RECORDED.items() for name in samples]


@pytest.mark.parametrize(("sdk", "name"), CASES)
def test_a_value_is_stored_as_the_sdk_stores_it(sdk, name):
    recorded = RECORDED[sdk][name]
    type_ = TYPES.type(recorded["type"])
    stored = to_scval(type_.encode(SAMPLES[name]))
    assert stored.to_xdr() == recorded["xdr"]
    assert type_.size(SAMPLES[name]) == len(stored.to_xdr_bytes())


@pytest.mark.parametrize(("sdk", "name"), CASES)
def test_reading_as_another_type_traps_or_gives_what_the_sdk_gives(sdk, name):
    stored = TYPES.type(RECORDED[sdk][name]["type"]).encode(SAMPLES[name])
    reads = {}
    for reader in {sample["type"] for sample in RECORDED[sdk].values()}:
        type_ = TYPES.type(reader)
        try:
            reads[reader] = to_scval(type_.encode(type_.decode(stored, int(sdk)))).to_xdr()
        except Trap:
            continue
    assert reads == RECORDED[sdk][name]["reads"]
