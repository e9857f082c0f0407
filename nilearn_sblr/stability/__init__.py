"""Stability selection: the cliques that recur over many splits."""
