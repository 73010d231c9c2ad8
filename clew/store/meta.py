"""Single values by name, such as the store's id and each index's version."""

from typing import Any

from clew.store.sql import Table


class Meta(Table):
    def get(self, key: str, default: Any = None) -> Any:
        found = self._sql.value("SELECT value FROM meta WHERE key = ?", key)
        return default if found is None else found

    def set(self, key: str, value: str | int) -> None:
        query = "INSERT INTO meta VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
        self._sql.run(query, key, value)
