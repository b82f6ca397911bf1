"""From what a user names to a design."""

from pathlib import Path

from splitlab.files import as_path
from splitlab.layout.design import Design, load_design
from splitlab.simulation.models import BUILT_IN


def design_for(source: str | Path) -> Design:
    """A built-in design, a layout file, or the design that Rust source describes."""
    if isinstance(source, str) and source.strip().lower() in BUILT_IN:
        return load_design(source.strip())
    path = as_path(source)
    if path.suffix.lower() == ".rs" or path.name == "Cargo.toml" or path.is_dir():
        from splitlab.importers.rust import design_from_source  # slow to import

        return design_from_source(path)
    return load_design(source)
