"""Starting, watching and stopping Triton. This runs in the `affetto` process."""
