"""What declares, runs and explores a chart."""
