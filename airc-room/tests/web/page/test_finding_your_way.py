"""What the page keeps for a person, where it takes them, and what it tells them."""

import pytest
from playwright.async_api import expect

from airc_room.room.spaces import SpaceRules

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_each_answer_is_kept_and_times_are_the_browsers(web, network, visit):
    other = await web.room.open_thread("Release <b>plans")
    tab = await visit(web, via=network, timezone_id="Asia/Tokyo")
    await expect(tab.row("Release")).to_be_visible()
    network.freeze()
    await tab.send("/remind at 3 x", "/remember y", "/remind 15:00 tea")
    await tab.row("Release").click()
    network.thaw()
    answers = tab.find(".answer")
    await expect(answers).to_contain_text(
        ["/remind at 3 x, in main", "Noted.", "15:00"]
    )
    await expect(answers.last).to_contain_text("Asia/Tokyo")
    await tab.check_accessibility()

    await tab.send("/timers")
    await expect(answers).to_have_count(1)
    await answers.get_by_role("link", name="main").click()
    await expect(tab.find("#title")).to_have_text("main")
    await web.room.notice(1, f"Job 1 has its own thread: /t {other.id}")
    await tab.find(".notice").get_by_role("link", name="Release <b>plans").click()
    await tab.send("/help")
    await expect(answers).to_contain_text("/reload")
    await expect(answers).not_to_contain_text("/attach")


async def test_no_file_and_no_draft_is_lost_from_sight(web, visit):
    doomed = await web.room.open_thread("doomed")
    await web.say("tpyo")
    tab = await visit(web)
    await tab.act_on("tpyo", "Edit")
    await tab.drop_file()
    await expect(tab.find(".purpose")).to_contain_text("next message: notes.txt")
    await tab.send("typo", "/remember this file")
    await expect(tab.find("#toasts")).to_contain_text("A command takes no file")
    await expect(tab.box).to_have_value("/remember this file")
    await tab.send("/tmp is full")
    await expect(tab.stored).to_have_text(["typo", "/tmp is full"])

    await tab.row("doomed").click()
    await expect(tab.find("#title")).to_have_text("doomed")
    await tab.keys.type("half a")
    await web.http.delete(f"/api/threads/{doomed.id}")
    await expect(tab.find("#empty")).to_contain_text("This thread is deleted")
    await tab.keys.type(" thought")
    await tab.row("main").click()
    await expect(tab.unsent).to_have_text("half a thought")
    await expect(tab.box).to_have_value("")
    await tab.button("Back to the box").click()
    await expect(tab.box).to_have_value("half a thought")


async def test_a_thread_opens_at_its_first_unread_message(web, visit):
    busy = await web.room.open_thread("busy")
    for text in ("my oldest", "my latest"):
        await web.say(text, thread=busy.id)
    tab = await visit(web)
    name = (await web.get("/api/room"))["name"]
    for n in range(120):
        await web.room.notice(busy.id, f"line{n}." + f" @{name}" * (n in (2, 80)))
    await expect(tab.row("busy").locator(".count")).to_have_text("99+")
    await tab.row("busy").click()
    await expect(tab.find("#unread")).to_be_in_viewport()
    await expect(tab.find("#unread + article")).to_contain_text("line0.")
    await tab.check_accessibility()
    await tab.button("Go to the next of 2 mentions").click()
    await tab.button("Go to the mention").click()
    await expect(tab.message("line80.")).to_be_in_viewport()
    await expect(tab.row("busy").locator(".count")).to_be_visible()
    assert (await web.get(f"/api/threads/{busy.id}/unread"))["first"] > 5

    await tab.box.focus()
    await tab.keys.press("ArrowUp")
    await expect(tab.box).to_have_value("my latest")
    await tab.keys.press("Escape")
    await tab.find("#latest").click()
    await expect(tab.row("busy").locator(".count")).to_have_count(0)

    await tab.keys.press("Control+k")
    await tab.keys.insert_text("line7")
    await expect(tab.find(".hit").first).to_contain_text("line7.")
    await tab.page.get_by_role("searchbox").fill("oldest")
    await tab.keys.press("Enter")
    await expect(tab.find(".found .prose")).to_have_text("my oldest")


async def test_a_channel_goes_by_its_own_name(web, visit):
    async def name_of(space):
        return "#ops"

    web.room.spaces.register("chat", SpaceRules(name_of=name_of))
    await web.room.main_thread("chat:C01")
    tab = await visit(web)
    await expect(tab.row("main")).to_have_count(1)
    await tab.row("#ops").click()
    await expect(tab.find("#title")).to_have_text("#ops")
    await expect(tab.find("#subtitle")).to_have_text("What you write here goes to #ops")
