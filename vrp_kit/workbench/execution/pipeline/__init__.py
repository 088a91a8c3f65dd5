"""Training as a run unit: in the plain loop, or in a pipeline that samples while it updates.

Read in this order: sampling, learning, validation, trainer, and then plain or rounds.
"""
