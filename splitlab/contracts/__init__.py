"""Three case studies, each with its model, scenarios, claims and charts."""
