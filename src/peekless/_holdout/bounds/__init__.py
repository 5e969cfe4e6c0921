"""Tests and bounds, and the scales, grids and menus that their claims are stated on. All are pure functions."""
