"""The public functions: they take names or paths, and choose the method."""
