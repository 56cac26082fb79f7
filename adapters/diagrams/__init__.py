"""Pictures of the charts, drawn from their declarations. Needs the `diagrams` extra."""
