"""Guards that watch a run from step to step."""
