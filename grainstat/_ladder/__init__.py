"""The ladder Dataset: its layout, and the ways to make one."""
