"""What a scenario can say, how it is read from a file, and the built-in catalogue."""
