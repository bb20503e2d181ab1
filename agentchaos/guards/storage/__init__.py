"""Where guards keep what must outlive a call or a process."""
