import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from splitlab.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def cli():
    """Run `splitlab` with these arguments. An exception other than an exit fails the test."""
    return lambda *arguments: CliRunner().invoke(main, map(str, arguments), catch_exceptions=False)
