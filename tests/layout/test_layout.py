import json

import pytest

import splitlab as sl
from splitlab.layout.design import load_design

LAYOUT = """\
format = 1
name = "café"
[ttl.persistent]
threshold = 100
extend_to = 2_000
[types.Item]
owner = "Address"
memo = "Option<Bytes>"
[keys.Item]
key = "DataKey::Item(u64)"
type = "Item"
tier = "persistent"
needed = "30 days"
[keys."Hot.Item"]
key = "HotKey::Item(u64)"
type = "Item"
tier = "instance"
role = "cache"
[variants.lean]
remove = ["keys.Hot.Item", "types.Item.memo"]
ttl.persistent.extend_to = 9_000
"""


@pytest.fixture
def saved(tmp_path):
    def save(text=LAYOUT, encoding="utf-8"):
        path = tmp_path / "my layout.toml"
        path.write_bytes(text.encode(encoding))
        return path

    return save


def test_a_variant_overlays_the_base_and_leaves_it_alone(saved):
    design = load_design(saved())
    lean, base = design.layout("lean"), design.layout()
    assert (list(lean.keys), list(lean.types["Item"].fields)) == (["Item"], ["owner"])
    assert (lean.policies["persistent"].threshold, lean.policies["persistent"].extend_to) == (
        100,
        9_000,
    )
    assert (len(base.keys), base.policies["persistent"].extend_to) == (2, 2_000)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (LAYOUT, "utf-8-sig"),
        (LAYOUT.replace("\n", "\r\n"), "utf-8"),
        (LAYOUT.replace('"persistent"', '"Persistent"').replace("30 days", "30 Days"), "utf-8"),
    ],
)
def test_files_as_people_save_them(saved, text, encoding):
    layout = load_design(saved(text, encoding)).layout()
    key = layout.keys["Item"]
    assert (layout.name, key.tier, key.needed.seconds) == ("café", "persistent", 30 * 86_400)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "has format 2"),
        ("format = 1", "", "has no format"),
        ("format = 1", "<<<<<<< HEAD", "line 1: an unresolved merge conflict"),
        ("format = 1", "format =", "not valid TOML"),
        ('"persistent"', '"persistant"', "keys.Item.tier: unknown tier 'persistant'; did you mean"),
        ('"Address"', '"Adress"', "types.Item: unknown type 'Adress'; did you mean 'Address'"),
        ('"Address"', '"u8"', "cannot store u8; use u32"),
        ('"Address"', '"Item"', "Item contains itself"),
        ('"Address"', '"Vec<u32"', "expected '>' but found the end"),
        ('"Address"', f'"{"Vec<" * 99}u32{">" * 99}"', "nested deeper than 32"),
        ("owner", "o" * 31, "at most 30 letters"),
        ("needed =", "neded =", "keys.Item: unknown name 'neded'; did you mean 'needed'"),
        ("30 days", "a while", 'keys.Item.needed: write "forever"'),
        ("DataKey::Item", "Item", "write the variant with its enum"),
        ("threshold = 100", "threshold = -1", "ttl.persistent.threshold: Input should be greater"),
        ('role = "cache"', 'ttl = "persistant"', "unknown TTL policy 'persistant'; did you mean"),
        ('role = "cache"', "ttl = 5", "keys.Hot.Item.ttl"),
        ('name = "café"', 'name = "x"\nmodel = "os.system"', "unknown model 'os.system'"),
    ],
)
def test_a_broken_layout_gets_one_clear_message(saved, cli, old, new, message):
    result = cli("keys", saved(LAYOUT.replace(old, new, 1)))
    assert result.exit_code == 2
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_types_that_double_at_each_level_are_refused_at_once(saved):
    doubling = "".join(f'T{n} = "(T{n + 1}, T{n + 1})"\n' for n in reversed(range(60)))
    text = LAYOUT.replace("[types.Item]", f'[types]\nT60 = "u32"\n{doubling}[types.Item]')
    with pytest.raises(sl.InputError, match="more than 100,000 parts"):
        load_design(saved(text)).layout()


def test_a_move_that_would_merge_two_keys_is_refused_with_the_way_out(saved):
    layout = load_design(saved()).layout()
    with pytest.raises(sl.InputError, match=r"same entry as Item.*Drop Hot\.Item instead"):
        layout.moved({"Hot.Item": "persistent"})
    assert list(layout.moved({"Hot.Item": "dropped", "Item": "instance"}).keys) == ["Item"]
    with pytest.raises(sl.InputError, match="only a cache can be dropped"):
        layout.moved({"Item": "dropped"})


def test_keys_on_the_command_line(cli):
    keys = {key["name"]: key for key in json.loads(cli("keys", "group", "--json").stdout)["keys"]}
    fields = ("tier", "type", "threshold", "extend_to")
    assert [keys["Group.Data"][f] for f in fields] == ["persistent", "Group", 518_400, 2_600_000]
    assert [keys["Counter.NextGroupId"][f] for f in fields] == ["instance", "u64", None, None]
    assert "Contributed" in cli("keys", "group", "--variant", "minimal").stdout
