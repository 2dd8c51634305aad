"""Proposes receipts that may hold a commit. The verifier proves each proposal afresh."""
