"""Generated night scenes whose light is known at every pixel."""
