"""Ids and column names as people type them."""


def fold(text: str) -> str:
    """The form in which ids are compared: case and spacing do not count."""
    return "".join(text.split()).casefold()


def fold_name(name: str) -> str:
    """The form in which column names are compared: `Worker ID`, `worker_id` and `WorkerId` are one."""
    return fold(name).replace("_", "").replace("-", "")


def id_text(value: object) -> str:
    """An id from JSON or CSV as text; empty if there is none. `7` and `"7"` are the same id."""
    if isinstance(value, str):
        return value.strip()
    return str(value) if type(value) is int else ""
