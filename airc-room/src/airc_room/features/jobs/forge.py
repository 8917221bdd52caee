"""Brings what a forge says of a job's branch into the job's thread."""

from airc_core.sizes import clip
from airc_room import Kind, Message, Room
from airc_room.domain.branches import BranchNews, Happening
from airc_room.domain.messages import File, RoutingMode
from airc_room.features.jobs.feedback import FeedbackRows, Source
from airc_room.features.jobs.rounds import close
from airc_room.features.jobs.store import JobRecord, JobRows
from airc_room.room.writer import Writer
from airc_room.text import fenced, inert, storable

_SENDER = "forge"
_INLINE_CHARS = 3000
_LONGEST_DETAILS = 500_000
_MOST_WAITING = 100


async def hear(room: Room, news: BranchNews) -> bool:
    """Whether a job has that branch. It is safe to repeat."""
    job = await JobRows(room.store.reads).named(news.branch)
    if job is None or job.name != news.branch or not job.has_started:
        return False
    if news.what in (Happening.MERGED, Happening.CLOSED):
        if not job.closed:
            await close(room, job, news.what.value, news.text, news.key)
    elif news.what is Happening.REOPENED and job.closed == Happening.CLOSED:
        text = f"Job {job.id} can take further rounds again. {news.text}"
        await room.notice(job.thread_id, text, key=f"{job.name}:{news.key}")
        await JobRows(room.store.db).update(job, closed="")
    elif news.what is not Happening.REOPENED and not job.closed:
        await _add_feedback(room, job, news)
    return True


async def _add_feedback(room: Room, job: JobRecord, news: BranchNews) -> None:
    if len(await FeedbackRows(room.store.reads).waiting(job)) >= _MOST_WAITING:
        text = f"Job {job.id} takes only {_MOST_WAITING} comments for one round."
        await room.notice(job.thread_id, text, key=f"{job.name}:full:{job.spec.round}")
        return
    text = f"{news.text} (commit {news.commit[:10]})" if news.commit else news.text
    details, files = (
        storable(clip(news.details, _LONGEST_DETAILS, _LONGEST_DETAILS)),
        [],
    )
    if len(details) > _INLINE_CHARS:
        files.append(File("details.txt", details.encode()))
    elif details:
        text += f"\n{fenced(inert(details))}"
    draft = Message(
        0,
        job.thread_id,
        _SENDER,
        Kind.EVENT,
        text,
        key=f"{job.name}:{news.key}",
        routing=RoutingMode.ELSEWHERE,
    )
    source = Source.FAILURE if news.what is Happening.FAILED else Source.REVIEW

    async def post(writer: Writer) -> None:
        if not (message := await writer.post(draft, files)).is_deleted:
            asks = news.what is not Happening.REMARK
            await FeedbackRows(writer.tx).add(job, message.id, source, asks=asks)

    await room.write(post)
