"""Reads, encodes and shards tables a piece at a time, so that no process holds one whole."""
