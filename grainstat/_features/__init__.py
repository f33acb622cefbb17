"""From readings to features."""
