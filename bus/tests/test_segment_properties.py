"""Any order of publishes, torn writes, junk, restarts, reads and pruning."""

import tempfile

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from bus import Envelope, Topic
from bus.folder.segments import record

payloads = st.text('x\n"é\u2028', max_size=5) | st.integers(0, 1500).map("x".__mul__)


class Log(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.kept = {}
        self.cursor, self.unread = 0, []
        self.restart()
        self.publish(["first"])

    def teardown(self):
        self.folder.cleanup()

    def newest(self):
        return max(self.topic.folder.glob("*.jsonl"))

    def ends_whole(self):
        return self.newest().read_bytes()[-1:] in (b"", b"\n")

    @rule()
    def restart(self):
        self.topic = Topic(self.folder.name, "a", "b", segment_bytes=2000, report=len)

    @rule(batch=st.lists(payloads, min_size=1, max_size=3))
    def publish(self, batch):
        seqs = self.topic.publish_many(Envelope("t", payload) for payload in batch)
        assert seqs[0] > max([self.cursor, *self.kept])
        self.kept |= zip(seqs, batch, strict=True)
        self.unread += zip(seqs, batch, strict=True)

    @rule(payload=payloads, share=st.floats(0, 1))
    def die_while_writing(self, payload, share):
        line = record(self.topic.info().last + 1, Envelope("t", payload).encode())
        if self.ends_whole():
            with self.newest().open("ab") as file:
                file.write(line[: int(share * (len(line) - 2))])

    @rule(junk=st.sampled_from([b"", b"junk", b"\0" * 2000, b"\xff{", b'{"seq":']))
    def add_a_corrupt_line(self, junk):
        if self.ends_whole():
            with self.newest().open("ab") as file:
                file.write(junk + b"\n")

    @rule(limit=st.integers(1, 4))
    def read_on(self, limit):
        batch = [(n, env.payload) for n, env in self.topic.read(self.cursor, limit)]
        assert batch == self.unread[:limit]
        del self.unread[:limit]
        self.cursor = batch[-1][0] if batch else self.cursor

    @rule(size=st.integers(0, 5000))
    def prune(self, size):
        self.topic.cursors.get("reader")
        self.topic.cursors.advance("reader", self.cursor)
        self.topic.prune(max_bytes=size)
        first = self.topic.info().first
        self.kept = {seq: kept for seq, kept in self.kept.items() if seq >= first}

    @invariant()
    def a_read_from_anywhere_gives_all_that_follows(self):
        for after in range(max(self.kept, default=0) + 2):
            found = [(seq, env.payload) for seq, env in self.topic.read(after)]
            assert found == [item for item in self.kept.items() if item[0] > after]


TestLog = Log.TestCase
TestLog.settings = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    stateful_step_count=20,
)
