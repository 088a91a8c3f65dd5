"""Other routing problems. Each is a small class that overrides only the rules it changes."""
