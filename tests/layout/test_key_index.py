"""The index finds what trying every family finds."""

from hypothesis import given
from hypothesis import strategies as st

from splitlab.layout.design import Design
from splitlab.layout.key_index import KeyIndex

LEAVES = ["u32", "1u32", "2u32", "Address", "Val", "Side", "Option<u32>", "Vec<u32>", "E::Buy"]
SHAPES = st.recursive(
    st.sampled_from(LEAVES),
    lambda part: st.lists(part, min_size=1, max_size=3).map(lambda ps: f"({', '.join(ps)},)"),
    max_leaves=4,
)


@given(st.lists(SHAPES, min_size=2, max_size=10))
def test_it_agrees_with_trying_every_family(shapes):
    tables = {f"K{n}": {"key": s, "type": "u32", "tier": "temporary"} for n, s in enumerate(shapes)}
    document = {"format": 1, "name": "keys", "types": {"Side": ["Buy", "Sell"]}, "keys": tables}
    keys = list(Design(document, "keys").layout().keys.values())
    index = KeyIndex(keys)
    for one in keys:
        stored = one.shape.encode(tuple(each.type.default for each in one.shape.arguments))
        assert index.overlapping(one) == [key for key in keys if one.shape.overlaps(key.shape)]
        assert index.matching(stored) == [key for key in keys if key.shape.matches(stored)]
