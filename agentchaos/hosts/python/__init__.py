"""Hosting a Python agent in a child process, in simulated time."""
