"""Forecasts for `peekless plan`, made with the real model, tails and tests."""
