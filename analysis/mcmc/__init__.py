"""Hamiltonian sampling and convergence diagnostics, for any smooth posterior."""
