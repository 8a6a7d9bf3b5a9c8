"""From sensor values and a light map to output pixels."""
