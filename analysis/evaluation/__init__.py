"""Evidence about G-DINA-family calibrations: fit, classification and comparison."""
