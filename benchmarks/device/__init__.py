"""Starting, transfers, and the choice of device."""
