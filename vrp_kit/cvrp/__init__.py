"""Capacitated vehicle routing. Read instance, env, networks/attention, rollout, training."""
