"""Small layouts and workloads, written in place."""

import tomllib

from splitlab.layout.design import Design

# Extends the instance before it can expire, so that only the keys under test can be at fault.
KEPT_INSTANCE = '[ttl.instance]\nthreshold = 1_036_800\nextend_to = 1_054_080\non = ["call"]\n'


def text(body, head=""):
    return f'format = 1\nname = "toy"\n{head}\n{body}'


def design(body, head=""):
    return Design(tomllib.loads(text(body, head)), "toy.toml")
