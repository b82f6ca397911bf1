"""Checks that Rust's types would make, for calls scripted by hand."""

from collections.abc import Iterable

from splitlab.errors import InputError
from splitlab.layout.values import Address


def check_accounts(people: Iterable[object]) -> None:
    for person in people:
        if not isinstance(person, Address):
            raise InputError(f'give a list of addresses, like [sl.account("bob")], not {people!r}')


def check_integers(*numbers: object) -> None:
    for number in numbers:
        if not isinstance(number, int):
            raise InputError(f"amounts, times and basis points are whole numbers, not {number!r}")
