"""Agents on frameworks."""
