"""The calls of `Store`, grouped by task."""
