"""Estimation machinery for any model with a finite set of latent states."""
