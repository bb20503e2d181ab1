"""The guards put together around one run, of the guarded loop or of any framework."""
