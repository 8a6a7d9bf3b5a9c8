"""The network, its files, and the two runtimes that run it."""
