"""Running scenarios against a target: isolation, kill and restart, fleets and verdicts."""
