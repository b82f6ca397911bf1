"""Run once, replay many: one recorded run, priced on thousands of timings at a time.

`recording` runs the scenario with expiry off, and `timing` draws the timings. `tape` reduces the
run to what timing can change, `walk` follows the TTLs along it, and `batch` prices them with the
ledger's own rules, on arrays. `required` finds the calls that fail if an entry has expired.
"""
