"""Network settings: dated, sourced data that validators can change by vote."""

import datetime
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from splitlab.errors import InputError, choose, invalid, unknown
from splitlab.files import as_path, read_toml, shipped, shipped_tomls
from splitlab.protocol.arithmetic import U32_MAX, Number, ceil_div
from splitlab.protocol.fees import compute_rent_write_fee_per_1kb
from splitlab.units import DAY

# These bounds keep every product of a size, a rate and a TTL inside NumPy's int64.
Ledgers = Annotated[int, Field(ge=1, le=100_000_000)]
Fee = Annotated[int, Field(ge=0, le=10**9)]
Positive = Annotated[int, Field(ge=1, le=10**15)]

# Validators can speed ledgers up, so a TTL that must last is sized for this share of today's time.
FASTEST_CLOSE = 0.8


class Source(BaseModel, frozen=True, extra="forbid"):
    ref: str
    as_of: datetime.date | None = None


class RentCurve(BaseModel, frozen=True):
    state_size_bytes: Annotated[int, Field(ge=0, le=10**15)]
    state_target_size_bytes: Positive
    rent_fee_1kb_state_size_low: Annotated[int, Field(ge=-(10**9), le=10**9)]
    rent_fee_1kb_state_size_high: Fee
    state_size_rent_fee_growth_factor: Fee


class Settings(RentCurve, frozen=True):
    protocol_version: Annotated[int, Field(ge=23, le=1_000)]
    ledger_target_close_time_milliseconds: Annotated[int, Field(ge=100, le=60_000)]
    min_temporary_ttl: Ledgers
    min_persistent_ttl: Ledgers
    max_entry_ttl: Ledgers
    persistent_rent_rate_denominator: Positive
    temporary_rent_rate_denominator: Positive
    fee_per_rent_1kb: Fee  # follows the curve unless it is given
    fee_per_instruction_increment: Fee
    fee_per_disk_read_entry: Fee
    fee_per_write_entry: Fee
    fee_per_disk_read_1kb: Fee
    fee_per_write_1kb: Fee
    fee_per_historical_1kb: Fee
    fee_per_contract_event_1kb: Fee
    fee_per_transaction_size_1kb: Fee
    tx_max_footprint_entries: Positive
    tx_max_disk_read_entries: Positive
    tx_max_disk_read_bytes: Positive
    tx_max_write_ledger_entries: Positive
    tx_max_write_bytes: Positive
    tx_max_contract_events_size_bytes: Positive
    contract_data_entry_size_bytes: Positive
    contract_data_key_size_bytes: Positive
    contract_max_size_bytes: Positive
    tx_max_instructions: Annotated[int, Field(ge=1, le=U32_MAX)]
    tx_memory_limit: Annotated[int, Field(ge=1, le=U32_MAX)]
    tx_max_size_bytes: Positive

    @model_validator(mode="after")
    def _minimums_fit(self) -> Self:
        if max(self.min_temporary_ttl, self.min_persistent_ttl) > self.max_entry_ttl:
            raise ValueError(f"a minimum TTL is above max_entry_ttl, {self.max_entry_ttl:,}")
        return self


SETTINGS = tuple(Settings.model_fields)
# Only a compiled contract needs these, so a file that lacks them takes mainnet's.
METERING_SETTINGS = ("tx_max_instructions", "tx_memory_limit", "tx_max_size_bytes")
OVERRIDDEN = Source(ref="overridden")

CostTerm = Annotated[int, Field(ge=0, le=10**15)]
CostTerms = Annotated[tuple[tuple[CostTerm, CostTerm], ...], Field(min_length=43, max_length=1024)]


class CostModel(BaseModel, frozen=True, extra="forbid"):
    """The host's metering: a constant and a linear term for each `ContractCostType`, in order."""

    source: Source
    cpu: CostTerms
    memory: CostTerms


class Network(Settings, frozen=True):
    name: str
    as_of: datetime.date
    sources: Mapping[str, Source]  # by setting; a rent rate that follows the curve has none
    costs: CostModel

    def __str__(self) -> str:
        overridden = [
            f", {name}={getattr(self, name):,}"
            for name, source in self.sources.items()
            if source == OVERRIDDEN
        ]
        return f"{self.name} (settings of {self.as_of}{''.join(overridden)})"

    def __repr__(self) -> str:
        return f"<Network {self}>"

    def but(self, **overrides: Any) -> "Network":
        """The same network with some settings changed."""
        given = {name: (value, OVERRIDDEN) for name, value in overrides.items()}
        return _build(self.name, self.as_of, given, self, self.costs) if given else self

    @property
    def ledger_seconds(self) -> float:
        return self.ledger_target_close_time_milliseconds / 1000

    def ledgers(self, seconds: Number) -> Number:
        """How many ledgers close before that much time has passed."""
        return ceil_div(seconds * 1000, self.ledger_target_close_time_milliseconds)

    def seconds(self, ledgers: Number) -> Number:
        return ledgers * self.ledger_target_close_time_milliseconds // 1000

    def days(self, ledgers: Number) -> Number:
        return ledgers * self.ledger_target_close_time_milliseconds / (1000 * DAY)


class _Sourced(BaseModel, extra="forbid"):
    value: int
    source: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_bare_value(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"value": given}


class _NetworkFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    name: str
    as_of: datetime.date
    base: str | None = None
    settings: dict[str, _Sourced] = {}
    sources: dict[str, Source] = {}
    costs: CostModel | None = None


def load_network(network: str | Path | Network = "mainnet", **overrides: Any) -> Network:
    """A built-in network by name, or a network file, with any settings overridden."""
    if not isinstance(network, Network):
        path = _as_network_path(network)
        is_file = path.suffix.lower() == ".toml" or path.is_file()
        network = _read(path) if is_file else _built_in(str(network).lower())
    return network.but(**overrides)


def _as_network_path(given: object) -> Path:
    if "://" in str(given):  # never shown, since a server's address may hold an access key
        raise InputError(
            "a network is a name or a file; save a server's with `splitlab fetch network`"
        )
    try:
        return as_path(given)
    except InputError as error:
        raise InputError(f"network: {error}") from None


@cache
def _built_in(name: str) -> Network:
    return _read(choose("network", name, shipped_tomls("networks")))


@cache
def mainnet_costs() -> CostModel:
    return CostModel.model_validate(read_toml(shipped("data") / "cost-model.toml"))


def _read(path: Path) -> Network:
    document = read_toml(path)
    try:
        file = _NetworkFile.model_validate(document)
        sources = {"": Source(ref=path.name, as_of=file.as_of), **file.sources}
        given = {
            name: (setting.value, choose("source", setting.source, sources))
            for name, setting in file.settings.items()
        }
        base = _built_in(file.base.lower()) if file.base else None
        if not base and (lacking := [name for name in METERING_SETTINGS if name not in given]):
            mainnet = _built_in("mainnet")
            given |= {name: (getattr(mainnet, name), mainnet.sources[name]) for name in lacking}
        return _build(file.name, file.as_of, given, base, file.costs or mainnet_costs())
    except ValidationError as error:
        raise invalid(error, str(path)) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _build(
    name: str,
    as_of: datetime.date,
    given: dict[str, tuple[Any, Source]],
    base: Network | None,
    costs: CostModel,
) -> Network:
    for setting in given.keys() - set(SETTINGS):
        raise unknown("network setting", setting, SETTINGS)
    if base:
        inherited = {key: (getattr(base, key), source) for key, source in base.sources.items()}
        if given.keys() & RentCurve.model_fields.keys():
            inherited.pop("fee_per_rent_1kb", None)
        given = inherited | given
    values = {setting: value for setting, (value, _) in given.items()}
    sources = {setting: source for setting, (_, source) in given.items()}
    try:
        rate = compute_rent_write_fee_per_1kb(**dict(RentCurve.model_validate(values)))
        values.setdefault("fee_per_rent_1kb", rate)
        return Network(name=name, as_of=as_of, sources=sources, costs=costs, **values)
    except ValidationError as error:
        raise invalid(error) from None
