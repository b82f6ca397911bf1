"""Run once, replay many: one recorded path, priced on thousands of timings at a time.

`timing` draws the timings, `tape` reduces a trace to what timing can change, `walk` follows the
TTLs along it, and `bill` prices them. The last two use the ledger's own rules, on arrays.
"""
