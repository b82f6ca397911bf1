"""Reading a Wasm file, and the counts by which the host sets its rent."""

from pathlib import Path

from splitlab.errors import InputError
from splitlab.protocol.upkeep import COST_INPUTS

HEADER = b"\0asm\x01\0\0\0"
MAX_WASM_BYTES = 10_000_000
COUNTS_MORE_FROM = 29  # from this protocol, branch targets and custom sections count too

CUSTOM, TABLE, MEMORY, CODE, DATA, DATA_COUNT = 0, 4, 5, 10, 11, 12
COUNTED_SECTIONS = {
    1: "n_types",
    2: "n_imports",
    3: "n_functions",
    6: "n_globals",
    7: "n_exports",
    9: "n_elem_segments",
}
END, BR_TABLE, PREFIX = 0x0B, 0x0E, 0xFC
# How many LEB128 numbers follow each instruction that Soroban accepts. It takes no floats.
IMMEDIATES = {
    **dict.fromkeys((0x00, 0x01, 0x05, END, 0x0F, 0x1A, 0x1B), 0),
    **dict.fromkeys((*range(0x45, 0x5B), *range(0x67, 0x8B), 0xA7, 0xAC, 0xAD), 0),
    **dict.fromkeys(range(0xC0, 0xC5), 0),
    **dict.fromkeys((0x02, 0x03, 0x04, 0x0C, 0x0D, 0x10, *range(0x20, 0x25)), 1),
    **dict.fromkeys(range(0x3F, 0x43), 1),
    **dict.fromkeys((0x11, 0x28, 0x29, *range(0x2C, 0x38), *range(0x3A, 0x3F)), 2),
}
BULK_MEMORY_IMMEDIATES = {8: 2, 9: 1, 10: 2, 11: 1, 12: 2, 13: 1, 14: 2}


def read_module(path: Path, protocol: int) -> tuple[bytes, dict[str, int]]:
    """The file's bytes and their cost inputs."""
    try:
        if path.stat().st_size > MAX_WASM_BYTES:
            raise InputError(f"larger than the limit of {MAX_WASM_BYTES:,} bytes")
        wasm = path.read_bytes()
        return wasm, cost_inputs(wasm, protocol)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def cost_inputs(wasm: bytes, protocol: int) -> dict[str, int]:
    """As the host's `extract_refined_contract_cost_inputs` counts them."""
    if not wasm.startswith(HEADER):
        raise InputError("not a Wasm module")
    counts, counts_more = dict.fromkeys(COST_INPUTS, 0), protocol >= COUNTS_MORE_FROM
    module, bodies = _Reader(wasm[len(HEADER) :]), 0
    while module.has_more():
        kind, section = module.byte(), _Reader(module.sized())
        count = section.number()  # of its items; in a custom section, of its name's bytes
        if kind in COUNTED_SECTIONS:
            counts[COUNTED_SECTIONS[kind]] += count
        elif kind == TABLE:
            counts["n_table_entries"] += sum(section.table_size() for _ in range(count))
        elif kind == CODE:
            bodies += count
            for _ in range(count):
                counts["n_instructions"] += _Reader(section.sized()).instructions(counts_more)
        elif kind == DATA:
            counts["n_data_segments"] += count
            counts["n_data_segment_bytes"] += sum(section.segment_size() for _ in range(count))
        elif kind == CUSTOM and counts_more:
            counts["n_data_segments"] += 1
            counts["n_data_segment_bytes"] += len(section.data) - section.position
        elif kind not in (CUSTOM, MEMORY, DATA_COUNT):
            raise InputError(f"Soroban accepts no Wasm section of type {kind}")
    if bodies != counts["n_functions"]:
        raise _cut_short()
    return counts


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data, self.position = data, 0

    def has_more(self) -> bool:
        return self.position < len(self.data)

    def byte(self) -> int:
        if not self.has_more():
            raise _cut_short()
        self.position += 1
        return self.data[self.position - 1]

    def number(self) -> int:
        """Unsigned LEB128. A signed one has the same length, and is only ever skipped."""
        number = 0
        for shift in range(0, 70, 7):
            byte = self.byte()
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise _cut_short()

    def skip(self, numbers: int) -> None:
        for _ in range(numbers):
            self.number()

    def sized(self) -> bytes:
        length = self.number()
        self.position += length
        if self.position > len(self.data):
            raise _cut_short()
        return self.data[self.position - length : self.position]

    def table_size(self) -> int:
        _, has_maximum, initial = self.byte(), self.byte() & 1, self.number()
        self.skip(has_maximum)
        return initial

    def segment_size(self) -> int:
        mode = self.number()
        self.skip(mode == 2)  # the memory's index
        if mode != 1:  # unless passive, an offset
            while (opcode := self.byte()) != END:
                self.skip(IMMEDIATES.get(opcode, 0))
        return len(self.sized())

    def instructions(self, with_branch_targets: bool) -> int:
        """Of one function's body."""
        self.skip(2 * self.number())  # its locals
        count = 0
        while self.has_more():
            opcode, count = self.byte(), count + 1
            if opcode == BR_TABLE:
                targets = self.number()
                count += targets * with_branch_targets
                self.skip(targets + 1)
                continue
            known = BULK_MEMORY_IMMEDIATES if opcode == PREFIX else IMMEDIATES
            immediates = known.get(self.number() if opcode == PREFIX else opcode)
            if immediates is None:
                raise InputError(
                    f"Soroban does not accept instruction {opcode:#04x}: it takes no floats,"
                    " SIMD or reference types. Build with `stellar contract build`"
                )
            self.skip(immediates)
        return count


def _cut_short() -> InputError:
    return InputError("the Wasm is truncated or damaged")
