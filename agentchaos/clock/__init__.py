"""Simulated time for threads and event loops. It imports nothing else of agentchaos."""
