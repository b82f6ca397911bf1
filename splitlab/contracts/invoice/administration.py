"""Setting the contract up, changing its settings, and migrating its keys."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from splitlab.errors import InputError
from splitlab.layout.syntax import Types
from splitlab.layout.values import Address, Vec, account
from splitlab.ledger.env import Env
from splitlab.ledger.records import Call
from splitlab.ledger.storage import TypedKey
from splitlab.protocol.ttl import Tier
from splitlab.simulation.model import Model, entry_point, require

TREASURY = account("treasury")
MAX_FEE_BPS = 1_000
MIGRATION_BATCH = 25  # entries a call: a read, a removal and a write each, well within the limits


class Administration(Model):
    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._former_keys: dict[str, TypedKey] = {}  # what upgraded code knows of the old layout

    @entry_point
    def initialize(
        self,
        admin: Address,
        *,
        treasury: Address = TREASURY,
        fee_bps: int = 0,
        creation_fee: int = 0,
    ) -> None:
        require(not self.keys["Storage.Admin"].has(), "AlreadyInitialized")
        require(0 <= fee_bps <= MAX_FEE_BPS and creation_fee >= 0, "InvalidFee")
        for name, value in {
            "Admin": admin,
            "Admins": {"SuperAdmin": Vec([admin])},
            "Treasury": treasury,
            "UsdcToken": self.token.address,
            "CreationFee": creation_fee,
            "PlatformFeeBps": fee_bps,
            "ArchiveAfterLedgers": 100_000,
            "ContractVersion": 3,
            "Paused": False,
            "MaxCancelBps": 0,
            "RateLimit": 0,
            "RateWindow": 0,
        }.items():
            self.keys[f"Storage.{name}"].set(to=value)

    @entry_point
    def configure(self, admin: Address, name: str, *arguments: Any, to: Any) -> None:
        """Stands in for every plain setter, and every call whose behaviour is not described."""
        self._require_admin(admin)
        self.keys[name].set(*arguments, to=to)

    @entry_point
    def migrate(self, admin: Address, name: str, entries: Sequence[tuple[Any, ...]]) -> None:
        """Carry entries of a key that `move_key` changed from its old place to its new one."""
        require(name in self._former_keys, "NothingToMigrate")
        old, new = self._former_keys[name], self.keys[name]
        for arguments in entries:
            if (value := old.get(*arguments)) is not None:
                old.remove(*arguments)
                new.set(*arguments, to=value)
        self._require_admin(admin)  # last, because Admin may be the key that is moving

    def move_key(
        self,
        admin: Address,
        name: str,
        entries: Sequence[tuple[Any, ...]] = ((),),
        *,
        key: str | None = None,
        tier: Tier | None = None,
    ) -> list[Call]:
        """Upgrade to code that spells a key anew or keeps it in another tier, then migrate.

        A contract cannot list its keys, so `entries` gives each one's arguments. Any left out
        stay behind, where the new code does not look.
        """
        old, layout = self.keys[name], self.layout
        if key:
            shape = Types(layout.file.types).shape(key)
            if len(shape.arguments) != len(old.key.shape.arguments):
                raise InputError(f"{key} must take the same arguments as {old.key.shape}")
            layout = replace(layout, keys={**layout.keys, name: replace(old.key, shape=shape)})
        self.env.upgrade(layout.moved({name: tier}) if tier else layout)
        self._former_keys[name] = old
        starts = range(0, len(entries), MIGRATION_BATCH)
        return [self.migrate(admin, name, entries[n : n + MIGRATION_BATCH]) for n in starts]

    def _require_admin(self, caller: Address) -> None:
        self.env.require_auth(caller)
        require(caller == self.keys["Storage.Admin"].need(error="NotInitialized"), "NotAdmin")

    def _require_running(self) -> None:
        keys, call = self.keys, self.env.store.call
        stopped = keys["Storage.Paused"].get() or keys["Storage.CircuitBreaker"].get()
        paused_calls = keys["Storage.PausedFns"].get(default=())
        require(not stopped and not (call and call.name in paused_calls), "Paused")
