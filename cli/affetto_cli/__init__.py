"""The `affetto` command: parsing and wiring only."""
