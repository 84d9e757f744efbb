"""The Fusion model (Hartz, 2002), full and reduced."""
