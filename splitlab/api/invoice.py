"""The invoice contract's two variants, measured against each other and against their claims."""

from splitlab.contracts.invoice.charts import crossover, instance_growth
from splitlab.contracts.invoice.savings import crossing, savings, writes

__all__ = ["crossing", "crossover", "instance_growth", "savings", "writes"]
