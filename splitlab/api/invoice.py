"""The invoice contract's two designs, measured against each other and against their claims."""

from splitlab.contracts.invoice.designs import crossing, crossover, instance_growth, savings, writes

__all__ = ["crossing", "crossover", "instance_growth", "savings", "writes"]
