"""nbval's share of the setup: it runs the notebooks, which are outside tests/."""

from tests.engine import needs_host


def pytest_collection_modifyitems(items):
    for item in items:
        if "lifecycle.py" in getattr(getattr(item, "cell", None), "source", ""):
            item.add_marker(needs_host)
