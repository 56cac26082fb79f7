from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay

GENERATION_OVER = Event("generation_over")
RESUMED = Event("resumed")
ENDED = Event("ended")
BROKE_OFF = Event("broke_off")
# All that has come of the clip has been played.
DRAINED = Event("drained")
CUT = Event("cut")
# The clip was cut in its last half second, with most of it played.
CUT_AT_END = Event("cut_at_end")
# More has been played than the clip's text so far takes to say.
CUT_PAST_TEXT = Event("cut_past_text")
SERVER_CUT = Event("server_cut")
# The server has truncated a later clip, so it had finished playing this one.
LATER_TRUNCATED = Event("later_truncated")
TRUNCATION_TIMEOUT = Event("truncation_timeout")


class ClipChart(Chart):
    """The audio of one assistant message, until it has been heard or cut.

    Where no timestamps say which words were heard, the share of the audio that was played does. But text
    runs ahead of audio, so for a message that did not finish generating, the rate of speech does. When
    the server plays the audio, only it knows the position, so a cut waits a second for its word. If the
    audio was ahead of the text, a cut waits for the rest of the text, since some of that was heard.
    """

    arriving = State(initial=True)
    complete = State()
    playing_out = State()
    broken_off = State()
    awaiting_truncation = State()
    awaiting_text = State()
    heard = State(final=True)
    unheard = State(final=True)

    generation_over = arriving.to(complete) | stay(
        complete, playing_out, broken_off, awaiting_truncation, awaiting_text
    )
    resumed = complete.to(arriving) | stay(
        arriving, playing_out, broken_off, awaiting_truncation, awaiting_text
    )
    ended = (
        playing_out.from_(arriving, complete)
        | awaiting_text.to(unheard, on="cut_by_rate")
        | never(playing_out, broken_off, awaiting_truncation)
    )
    broke_off = broken_off.from_(arriving, complete, on="shorten") | never(
        playing_out, broken_off, awaiting_truncation, awaiting_text
    )
    drained = (
        playing_out.to(heard, on="report_heard")
        | broken_off.to(unheard, on="cut_by_rate")
        | stay(arriving, complete, awaiting_truncation, awaiting_text)
    )
    cut = (
        unheard.from_(complete, playing_out, on=["truncate", "cut_by_share"])
        | unheard.from_(arriving, broken_off, awaiting_truncation, on=["truncate", "cut_by_rate"])
        | never(awaiting_text)
    )
    cut_at_end = (
        heard.from_(complete, playing_out, on="report_heard")
        | unheard.from_(arriving, broken_off, on=["truncate", "cut_by_rate"])
        | never(awaiting_truncation, awaiting_text)
    )
    cut_past_text = arriving.to(awaiting_text, on="truncate") | never(
        complete, playing_out, broken_off, awaiting_truncation, awaiting_text
    )
    server_cut = (
        awaiting_truncation.from_(arriving, complete, playing_out, broken_off, on="start_timer")
        | stay(awaiting_truncation)
        | never(awaiting_text)
    )
    later_truncated = awaiting_truncation.to(heard, on="report_heard") | never(
        arriving, complete, playing_out, broken_off, awaiting_text
    )
    truncation_timeout = awaiting_truncation.to(unheard, on="cut_by_rate") | never(
        arriving, complete, playing_out, broken_off, awaiting_text
    )
