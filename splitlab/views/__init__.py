"""How any answer is shown: `Result`, its renderers, and the parts of charts and widgets."""
