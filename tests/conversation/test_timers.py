import math

from hypothesis import given
from hypothesis import strategies as st

from turnkeeper.conversation.timers import Timer, Timers


class Bell:
    def __init__(self):
        self.rung = []

    def fire(self, event):
        self.rung.append(event)


STEPS = st.tuples(st.sampled_from(["start", "start", "stop", "wait"]), st.integers(0, 50), st.integers(0, 9))


@given(st.lists(STEPS, min_size=100, max_size=300))
def test_the_queue_agrees_with_a_plain_dict_of_deadlines(steps):
    bell, timers, plain = Bell(), Timers(), {}
    each = [Timer(bell, number) for number in range(51)]
    for step, number, seconds in steps:
        if step == "start":
            timers.start(each[number], seconds * 9 or math.inf)
            plain[number] = timers.now + seconds * 9
            if not seconds:
                del plain[number]
        elif step == "stop":
            each[number].stop()
            plain.pop(number, None)
        else:
            timers.now += seconds
            for timer in timers.due():
                timers.ring(timer)
            due = sorted((key for key in plain if plain[key] <= timers.now), key=plain.get)
            assert bell.rung == due
            plain, bell.rung = {key: plain[key] for key in plain if key not in due}, []
            assert timers.next_deadline == min(plain.values(), default=None)
