"""The settings in crowdops.toml."""
