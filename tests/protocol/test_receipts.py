"""Ten whole mainnet receipts, of protocol 26: what each call declared, and what it was charged.

They are in the test ledgers of stellar/wallet-backend, at commit bdb934bc.
"""

import pytest

from splitlab.ledger.prices import Metered, Prices
from splitlab.protocol import fees
from splitlab.protocol.network import load_network

NETWORK = load_network(
    protocol_version=26,
    fee_per_instruction_increment=7,
    fee_per_disk_read_entry=1563,
    fee_per_write_entry=2500,
    fee_per_disk_read_1kb=447,
    fee_per_write_1kb=875,
    fee_per_historical_1kb=4059,
    fee_per_contract_event_1kb=5000,
    fee_per_transaction_size_1kb=406,
)
# Ledger; instructions; disk reads and their bytes, writes and their bytes, and event bytes; the
# transaction's size; and the non-refundable fee and the event fee. They do not itemise their rent.
RECEIPTS = [
    (63_092_990, 5_077_681, (2, 388, 9, 1870, 1400), 2524, 43_144, 6_836),
    (63_092_990, 1_960_995, (1, 116, 4, 1588, 204), 1068, 20_191, 997),
    (63_092_990, 1_960_995, (1, 116, 4, 1588, 204), 1068, 20_191, 997),
    (63_092_990, 1_960_995, (1, 116, 4, 1588, 204), 1068, 20_191, 997),
    (63_092_990, 1_960_995, (1, 116, 4, 1588, 204), 1068, 20_191, 997),
    (63_092_990, 1_960_995, (1, 116, 4, 1588, 204), 1068, 20_191, 997),
    (63_092_996, 14_544_644, (1, 160, 12, 4376, 2468), 2640, 58_256, 12_051),
    (63_092_996, 12_475_889, (2, 280, 8, 3784, 1816), 2320, 46_523, 8_868),
    (63_092_996, 8_881_688, (1, 144, 6, 3284, 772), 1472, 33_259, 3_770),
    (63_092_996, 7_247_566, (2, 260, 6, 3316, 840), 1404, 33_460, 4_102),
]


@pytest.mark.parametrize(
    ("ledger", "instructions", "amounts", "size", "non_refundable", "events"), RECEIPTS
)
def test_a_receipt_is_charged_to_the_stroop(
    ledger, instructions, amounts, size, non_refundable, events
):
    used = fees.Resources(*amounts, instructions, size)
    assert fees.compute_transaction_resource_fee(NETWORK, used) == (non_refundable, events)
    prices = Prices(NETWORK)
    paid = prices.with_metering(prices.bill(0, 0, 0, *amounts), Metered(instructions, 0, size)).fees
    assert (paid.total - paid.event_fee, paid.event_fee) == (non_refundable, events)
