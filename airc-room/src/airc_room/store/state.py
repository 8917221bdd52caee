"""Named JSON values."""

import json
from typing import Any

from airc_core.database import Transaction


class State:
    def __init__(self, db: Transaction, namespace: str) -> None:
        self._db = db
        self._namespace = namespace

    async def get(self, key: str, default: Any = None) -> Any:
        sql = "SELECT value FROM state WHERE namespace = ? AND key = ?"
        value = await self._db.value(sql, self._namespace, key)
        return default if value is None else json.loads(value)

    async def set(self, key: str, value: Any) -> None:
        sql = "INSERT OR REPLACE INTO state VALUES (?, ?, ?)"
        await self._db.all(sql, self._namespace, key, json.dumps(value))

    async def delete(self, key: str) -> None:
        sql = "DELETE FROM state WHERE namespace = ? AND key = ?"
        await self._db.all(sql, self._namespace, key)
