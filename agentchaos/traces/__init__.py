"""Turning a trace from production into a scenario."""
