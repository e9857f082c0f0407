"""What the predictive methods share: all are linear in the standardised edges."""
