"""One module a task kind: check an item, render it, check and parse an answer."""
