"""What the tests of every member need."""

import signal


def pytest_configure() -> None:
    # A suite that is started with `&` or nohup ignores these, and so would each program
    # that it signals. A handler, unlike SIG_IGN, is not inherited.
    for number in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
