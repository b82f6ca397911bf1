"""Setting the stream contract up, pausing it, and asking it questions."""

from typing import Any

from splitlab.contracts.stream.accrual import Stream, claimable
from splitlab.contracts.stream.base import Base
from splitlab.layout.values import Address
from splitlab.simulation.model import entry_point, require

MAX_PAUSE_REASON = 256
PAUSE_DETAILS = ("GlobalPauseReason", "GlobalPauseTimestamp", "GlobalPauseAdmin")


class Administering(Base):
    COUNTERS: tuple[str, ...] = (
        "NextStreamId",
        "NextTemplateId",
        "ActiveTemplateCount",
        "TotalLiabilities",
        "TotalKeeperFeesPaid",
    )

    @entry_point
    def init(self, admin: Address) -> None:
        self.env.require_auth(admin)
        require(not self.keys["Config"].has(), "AlreadyInitialised")
        self.token.balance(self.address)  # to find out whether the token behaves like one
        self.token.transfer(self.address, self.address, 0)
        self.keys["Config"].set(to=self.new("Config", token=self.token.address, admin=admin))
        for name in self.COUNTERS:
            if name in self.keys:
                self.keys[name].set(to=0)

    @entry_point
    def set_admin(self, admin: Address, new_admin: Address) -> None:
        self.keys["Config"].set(to=self._as_admin(admin) | {"admin": new_admin})

    @entry_point
    def set_max_rate_per_second(self, admin: Address, rate: int) -> None:
        cap = self._since_v6("MaxRatePerSecond")
        self._as_admin(admin)
        require(rate > 0, "InvalidParams")
        cap.set(to=rate)

    @entry_point
    def set_global_emergency_paused(self, admin: Address, paused: bool) -> None:
        self._as_admin(admin)
        self._set_flag("GlobalEmergencyPaused", paused)

    @entry_point
    def set_contract_paused(self, admin: Address, paused: bool) -> None:
        self._as_admin(admin)
        self._set_flag("CreationPaused", paused)

    @entry_point
    def pause_protocol(self, admin: Address, reason: str = "Operational") -> None:
        self._as_admin(admin)
        require(len(reason.encode()) <= MAX_PAUSE_REASON, "PauseReasonTooLong")
        if not self.keys["GlobalEmergencyPaused"].get():
            self._set_flag("GlobalEmergencyPaused", True)
            for name, detail in zip(PAUSE_DETAILS, (reason, self.now, admin), strict=True):
                self.keys[name].set(to=detail)
            self._record_pause("Protocol", admin, reason)

    @entry_point
    def resume_protocol(self, admin: Address) -> None:
        self._as_admin(admin)
        if self.keys["GlobalEmergencyPaused"].get():
            self._set_flag("GlobalEmergencyPaused", False)
            for name in PAUSE_DETAILS:
                self.keys[name].remove()
            self._record_pause("Protocol", admin, "Operational")

    def _as_admin(self, caller: Address) -> Any:
        config = self._config()
        self._authorise(caller, config["admin"])
        return config

    def _set_flag(self, name: str, paused: bool) -> None:
        self.keys[name].set(to=paused)
        if state := self.keys.get("PauseState"):
            flags = ("GlobalEmergencyPaused", "CreationPaused")
            state.set(to=next((flag for flag in flags if self.keys[flag].get()), "Active"))


class Viewing(Base):
    """Views extend TTLs, and some write, but only if they are submitted rather than simulated."""

    @entry_point
    def version(self, anyone: Address) -> int | None:
        return self.layout.file.version

    @entry_point
    def get_config(self, anyone: Address) -> Any:
        return self._config()

    @entry_point
    def get_stream_count(self, anyone: Address) -> int:
        return int(self.keys["NextStreamId"].get(default=0))

    @entry_point
    def get_stream_state(self, anyone: Address, stream_id: int) -> Stream:
        return self._load(stream_id)

    @entry_point
    def calculate_accrued(self, anyone: Address, stream_id: int) -> int:
        return self._accrued(self._load(stream_id))

    @entry_point
    def get_withdrawable(self, anyone: Address, stream_id: int) -> int:
        stream = self._load(stream_id)
        if stream["status"] in ("Paused", "Completed"):
            return 0
        amount = min(self._accrued(stream) - int(stream["withdrawn_amount"]), self._held())
        return max(amount, 0)

    @entry_point
    def get_claimable_at(self, anyone: Address, stream_id: int, time: int) -> int:
        return claimable(self._load(stream_id), time)

    @entry_point
    def get_recipient_streams(self, anyone: Address, recipient: Address) -> list[int]:
        return list(self._indexed(recipient))

    @entry_point
    def get_recipient_stream_count(self, anyone: Address, recipient: Address) -> int:
        return len(self._indexed(recipient))
