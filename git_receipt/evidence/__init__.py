"""Events, patches and manifests as plain data. No I/O."""
