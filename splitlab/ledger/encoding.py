"""Entries as the network holds them: a `LedgerKey` and a `LedgerEntry`, in stellar-sdk's XDR.

Slow to import, so import it where it is used.
"""

from collections.abc import Iterable
from hashlib import sha256

from stellar_sdk import Asset, Keypair, xdr

from splitlab.layout.scvals import strkey, to_scval
from splitlab.layout.values import Address, Tag, Val, account
from splitlab.ledger.records import Entry
from splitlab.ledger.token import NATIVE, TYPES
from splitlab.protocol import sizes
from splitlab.protocol.arithmetic import I64_MAX

Kind = xdr.LedgerEntryType
ISSUER = account("issuer")
WASM_HASH = xdr.Hash(sha256(b"code").digest())  # made up: a run has no Wasm


def ledger_key(entry: Entry, asset: str) -> xdr.LedgerKey:
    """Of any entry but a key inside the instance, which has none of its own."""
    if entry.family.kind == "code":
        return xdr.LedgerKey(Kind.CONTRACT_CODE, contract_code=xdr.LedgerKeyContractCode(WASM_HASH))
    if entry.family.kind != "classic":
        return xdr.LedgerKey(
            Kind.CONTRACT_DATA, contract_data=xdr.LedgerKeyContractData(*_place(entry))
        )
    holder = _account_id(entry.owner)
    if entry.family.name == "Account":
        return xdr.LedgerKey(Kind.ACCOUNT, account=xdr.LedgerKeyAccount(holder))
    line = xdr.LedgerKeyTrustLine(holder, _asset(asset).to_trust_line_asset_xdr_object())
    return xdr.LedgerKey(Kind.TRUSTLINE, trust_line=line)


def ledger_entry(data: xdr.LedgerEntryData, last_modified: int) -> xdr.LedgerEntry:
    return xdr.LedgerEntry(xdr.Uint32(last_modified), data, xdr.LedgerEntryExt(0))


def contract_data(entry: Entry, value: Val) -> xdr.LedgerEntryData:
    return _contract_data(entry, to_scval(value))


def instance(entry: Entry, storage: Iterable[tuple[Val, Val]] | None) -> xdr.LedgerEntryData:
    """Its storage is null until the first write."""
    kind = xdr.ContractExecutableType.CONTRACT_EXECUTABLE_WASM
    return _instance(entry, xdr.ContractExecutable(kind, wasm_hash=WASM_HASH), storage)


def token_instance(entry: Entry, asset: str) -> xdr.LedgerEntryData:
    key, is_native = TYPES.type("InstanceKey"), asset == NATIVE
    name, symbol = ("native",) * 2 if is_native else (f"{asset}:{strkey(ISSUER)}", asset)
    width = 4 if len(asset) <= 4 else 12
    issued = {"asset_code": asset.ljust(width, "\0"), "issuer": ISSUER[-sizes.HASH :]}
    metadata = TYPES.type("Metadata").encode({"decimal": 7, "name": name, "symbol": symbol})
    info = TYPES.type("AssetInfo").encode("Native" if is_native else (f"AlphaNum{width}", issued))
    storage = [((Tag.SYMBOL, "METADATA"), metadata), (key.encode("AssetInfo"), info)]
    if not is_native:
        storage.append((key.encode("Admin"), (Tag.ADDRESS, ISSUER)))
    kind = xdr.ContractExecutableType.CONTRACT_EXECUTABLE_STELLAR_ASSET
    return _instance(entry, xdr.ContractExecutable(kind), storage)


def code(size: int) -> xdr.LedgerEntryData:
    """Zeros stand in for the Wasm and its cost inputs."""
    inputs = xdr.ContractCodeCostInputs(xdr.ExtensionPoint(0), *[xdr.Uint32(0)] * 10)
    extension = xdr.ContractCodeEntryExt(1, xdr.ContractCodeEntryV1(xdr.ExtensionPoint(0), inputs))
    entry = xdr.ContractCodeEntry(extension, WASM_HASH, bytes(size - sizes.code_entry(0)))
    return xdr.LedgerEntryData(Kind.CONTRACT_CODE, contract_code=entry)


def holding(entry: Entry, asset: str, balance: int) -> xdr.LedgerEntryData:
    """A bare account, or an authorised trustline without a limit."""
    holder, amount = _account_id(entry.owner), xdr.Int64(balance)
    if entry.family.name == "Account":
        bare = xdr.AccountEntry(
            account_id=holder,
            balance=amount,
            seq_num=xdr.SequenceNumber(xdr.Int64(0)),
            num_sub_entries=xdr.Uint32(0),
            inflation_dest=None,
            flags=xdr.Uint32(0),
            home_domain=xdr.String32(b""),
            thresholds=xdr.Thresholds(bytes([1, 0, 0, 0])),
            signers=[],
            ext=xdr.AccountEntryExt(0),
        )
        return xdr.LedgerEntryData(Kind.ACCOUNT, account=bare)
    line = xdr.TrustLineEntry(
        account_id=holder,
        asset=_asset(asset).to_trust_line_asset_xdr_object(),
        balance=amount,
        limit=xdr.Int64(I64_MAX),
        flags=xdr.Uint32(xdr.TrustLineFlags.AUTHORIZED_FLAG.value),
        ext=xdr.TrustLineEntryExt(0),
    )
    return xdr.LedgerEntryData(Kind.TRUSTLINE, trust_line=line)


def _instance(
    entry: Entry, executable: xdr.ContractExecutable, storage: Iterable[tuple[Val, Val]] | None
) -> xdr.LedgerEntryData:
    pairs = None if storage is None else to_scval((Tag.MAP, sorted(storage))).map
    value = xdr.SCContractInstance(executable, pairs)
    return _contract_data(entry, xdr.SCVal(xdr.SCValType.SCV_CONTRACT_INSTANCE, instance=value))


def _contract_data(entry: Entry, value: xdr.SCVal) -> xdr.LedgerEntryData:
    data = xdr.ContractDataEntry(xdr.ExtensionPoint(0), *_place(entry), value)
    return xdr.LedgerEntryData(Kind.CONTRACT_DATA, contract_data=data)


def _place(entry: Entry) -> tuple[xdr.SCAddress, xdr.SCVal, xdr.ContractDataDurability]:
    durability = "TEMPORARY" if entry.family.tier == "temporary" else "PERSISTENT"
    owner = xdr.SCAddress.from_xdr_bytes(bytes(entry.owner))
    return owner, to_scval(entry.key), xdr.ContractDataDurability[durability]


def _account_id(holder: Address) -> xdr.AccountID:
    return Keypair.from_public_key(strkey(holder)).xdr_account_id()


def _asset(code: str) -> Asset:
    return Asset(code, strkey(ISSUER))
