"""How memories strengthen, fade, merge and get corrected."""
