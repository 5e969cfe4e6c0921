"""The public description of a whole search. Pickles name `Search` by this package's path."""

from peekless._privacy.search.description import Guarantees, Release, Search, Validation

__all__ = ["Guarantees", "Release", "Search", "Validation"]
