"""Fixed expansions: each turns an input into a wide code that learning never changes."""

from longhold.expansions.filters import Filters
from longhold.expansions.projection import Projection
from longhold.expansions.tiles import Tiles

Expansion = Tiles | Filters | Projection

__all__ = ["Expansion", "Filters", "Projection", "Tiles"]
