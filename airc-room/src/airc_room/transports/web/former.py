"""What becomes of a revoked person's things when their name gets a token again."""

from itertools import count

from airc_core.database import Transaction
from airc_room.domain.messages import notice
from airc_room.room.people import People
from airc_room.room.writer import Writer
from airc_room.store import Store, declared, routing, threads
from airc_room.transports.web.store import forget_reader


async def retire(store: Store, tx: Transaction, account: str, reader: str) -> None:
    """Move what the account owns to one that nobody can log in to."""
    await forget_reader(tx, reader)
    if not await declared.owns_rows(tx, store.tables, account):
        return
    for number in count(1):
        retired = f"{account}~former{number if number > 1 else ''}"
        if not await declared.owns_rows(tx, store.tables, retired):
            await declared.move_account(tx, store.tables, account, retired)
            return


async def restore(store: Store, tx: Transaction, account: str) -> None:
    """Tell the account's private threads that somebody can read them again."""
    name, writer = account.partition(":")[2], Writer(store, People(), tx)
    text = f"The operator gave {name} a new login, which can read this thread."
    for thread_id in await threads.of_member(tx, account):
        await writer.post(notice(thread_id, text))
        await routing.advance(tx, thread_id)  # A room in another process is not woken.
