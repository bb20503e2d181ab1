"""Simulated time for Node: when every process of a run only waits for a timer, all clocks jump to it."""
