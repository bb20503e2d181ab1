"""The second set of twenty agents."""
