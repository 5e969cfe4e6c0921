"""A name by which stored results find their settings."""

from peekless._privacy.tuning.settings import Settings

Plan = Settings
