"""Running scenarios side by side, each in a worker process that holds a host."""
