"""The local cluster behind tools/cluster."""
