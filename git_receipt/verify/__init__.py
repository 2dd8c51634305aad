"""The verifier: one module a layer."""
