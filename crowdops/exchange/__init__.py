"""Our own marketplace: MTurk's rules over its own tables."""
