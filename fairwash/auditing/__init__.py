"""Signs of fairwashing that need no honest twin."""
