"""An example for each documented sentence about `BackgroundNotificationQueue`."""

import pytest

from turnkeeper import BackgroundNotificationQueue, LimitError


def turns(text):
    return [{"role": "user", "parts": [{"text": text}]}]


class Transport:
    def __init__(self, **options):
        self.sent, self.logged, self.on_send = [], [], lambda: None
        self.queue = BackgroundNotificationQueue(self.send, self.logged.append, **options)

    def send(self, content, turn_complete):
        self.on_send()
        self.sent.append(content[0]["parts"][0]["text"])

    def offer(self, *texts, **options):
        for text in texts:
            self.queue.send_or_queue(turns(text), **options)

    def turns_pass(self, count):
        for _ in range(count):
            self.queue.on_turn_complete()
        return self.sent


@pytest.fixture
def idle():
    return Transport()


@pytest.fixture
def busy(idle):
    idle.queue.mark_audio_received()
    return idle


def fail():
    raise OSError("down")


def test_an_idle_model_gets_the_content_at_once_and_untouched():
    sent, content = [], turns("a")
    BackgroundNotificationQueue(lambda *arguments: sent.append(arguments)).send_or_queue(content, False)
    assert sent == [(content, False)]
    assert sent[0][0] is content


def test_during_audio_they_wait_and_leave_one_a_turn(busy):
    busy.offer("a", "b")
    assert busy.sent == []
    assert busy.turns_pass(1) == ["a"]
    busy.offer("c")
    assert busy.turns_pass(1) == ["a", "c", "b"]


def test_high_priority_goes_to_the_very_front(busy):
    busy.offer("a")
    busy.offer("h1", "h2", priority="high")
    assert busy.turns_pass(3) == ["h2", "h1", "a"]


def test_high_priority_cuts_in_only_with_message_truncation():
    transport = Transport(message_truncation=True)
    transport.queue.mark_audio_received()
    transport.offer("a")
    transport.offer("h", priority="high")
    assert transport.sent == ["h"]


@pytest.mark.parametrize("truncation", [False, True])
def test_a_hold_queues_everything_and_releasing_sends_nothing_by_itself(truncation):
    transport = Transport(message_truncation=truncation)
    transport.queue.set_held(True)
    transport.offer("a")
    transport.offer("h", priority="high")
    transport.turns_pass(1)
    transport.queue.set_held(False)
    assert transport.sent == []
    assert transport.turns_pass(2) == ["h", "a"]


def test_an_interrupted_turn_lets_nothing_out_but_the_next_does(busy):
    busy.offer("a")
    busy.queue.mark_interrupted()
    assert busy.turns_pass(1) == []
    assert busy.turns_pass(1) == ["a"]


def test_reset_audio_flushes_nothing_and_makes_the_model_idle(busy):
    busy.offer("a")
    busy.queue.reset_audio()
    busy.offer("b")
    assert busy.sent == ["b"]


def test_an_id_counts_once_queued_or_sent(idle):
    idle.offer("a", "again", tool_call_id="1")
    idle.queue.mark_audio_received()
    idle.offer("b", "again", tool_call_id="2")
    assert idle.turns_pass(2) == ["a", "b"]


def test_clear_forgets_the_queue_and_the_ids_and_nothing_else(busy):
    busy.offer("a", tool_call_id="1")
    busy.queue.clear()
    busy.offer("b", tool_call_id="1")
    assert busy.sent == []
    assert busy.turns_pass(2) == ["b"]


def test_a_failed_flush_stays_at_the_front(busy):
    busy.offer("a", "b")
    busy.on_send = fail
    with pytest.raises(OSError, match="down"):
        busy.turns_pass(1)
    busy.on_send = lambda: None
    assert busy.turns_pass(3) == ["a", "b"]


def test_a_failed_immediate_send_is_neither_queued_nor_remembered(idle):
    idle.on_send = fail
    with pytest.raises(OSError, match="down"):
        idle.offer("a", tool_call_id="1")
    idle.on_send = lambda: None
    idle.offer("retry", tool_call_id="1")
    assert idle.turns_pass(1) == ["retry"]


def test_a_transport_that_completes_each_turn_at_once_does_not_overflow_the_stack(busy):
    texts = [str(number) for number in range(5_000)]
    busy.offer(*texts)
    busy.on_send = busy.queue.on_turn_complete
    assert busy.turns_pass(1) == texts


def test_the_log_tells_of_decisions_without_the_text(busy):
    busy.offer("secret", "secret", tool_call_id="1")
    assert [line.split()[0] for line in busy.logged] == ["queued", "skipped"]
    assert "secret" not in str(busy.logged)


@pytest.mark.parametrize(
    ("arguments", "error", "name"),
    [
        ({"turns": "text"}, TypeError, "turns"),
        ({"turns": ["text"]}, TypeError, "turns"),
        ({"turns": [{"parts": [{"text": 1}]}]}, TypeError, "turns"),
        ({"turn_complete": 1}, TypeError, "turn_complete"),
        ({"priority": 1}, TypeError, "priority"),
        ({"priority": "urgent"}, ValueError, "priority"),
        ({"tool_call_id": 1}, TypeError, "tool_call_id"),
        ({"turns": turns("x" * 1_000_001)}, LimitError, "1,000,000"),
    ],
)
def test_bad_input_is_refused_by_name(idle, arguments, error, name):
    with pytest.raises(error, match=name):
        idle.queue.send_or_queue(**{"turns": turns("a"), **arguments})
    assert idle.sent == []


def test_a_full_queue_refuses_without_remembering_the_id(busy):
    busy.offer(*["a"] * 10_000)
    with pytest.raises(LimitError, match="10,000 queued notifications"):
        busy.offer("b", tool_call_id="1")
    busy.queue.reset_audio()
    busy.offer("b", tool_call_id="1")
    assert busy.sent == ["b"]


def test_the_ids_remembered_are_those_queued_and_the_latest_ten_thousand(busy):
    busy.offer("queued", tool_call_id="queued")
    busy.queue.reset_audio()
    for number in range(10_001):
        busy.offer("x", tool_call_id=str(number))
    for call_id in ["queued", "1", "0"]:
        busy.offer(call_id, tool_call_id=call_id)
    assert busy.sent[10_001:] == ["0"]
