from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay, then, when

REPLY_BEGAN = Event("reply_began")
GENERATION_OVER = Event("generation_over")
MESSAGE_ENDED = Event("message_ended")
# Another message begins, which a cut of the last message does not silence.
NEXT_MESSAGE = Event("next_message")
REPLY_OVER = Event("reply_over")
AUDIO = Event("audio")
# The server has begun to play.
STARTED = Event("started")
# The application has given a `playback` other than "auto".
SOURCE_NAMED = Event("source_named")
# Something has happened that counts as the call's first audio.
AUDIO_PROMISED = Event("audio_promised")
MARK = Event("mark")
# With "auto", the application has reported no mark for `stall_timeout`.
MARKS_STOPPED = Event("marks_stopped")
DRAINED = Event("drained")
PLAYER_TIMEOUT = Event("player_timeout")
SPEECH = Event("speech")
# The user may be speaking, and the provider will say whether it stops generating.
SPEECH_SUSPECTED = Event("speech_suspected")
ALLOW_BARGE_IN = Event("allow_barge_in")
FORBID_BARGE_IN = Event("forbid_barge_in")
INTERRUPTION = Event("interruption")

GUARDS = {"wanted": when("not cut", "not stopped")}


class HearingChart(Chart):
    """Whether the caller has heard all the audio so far, and what cuts it.

    An interruption is a cut while audio is unheard or a reply is under way. It stops the audio once,
    and what is yet to come of that reply is dropped. The user's speech is an interruption, unless the
    session forbids that, or the provider is still generating and will decide for itself.

    Until a call's first audio it may be `text_only`, so text counts as heard. A reply that is interrupted
    then is only `stopped`, and is cut if audio comes after all. The clock gives the position until the
    application reports a mark.
    """

    class hearing(State.Parallel):
        class reply(State.Compound):
            no_reply = State(initial=True)
            generating = State()
            generated = State()
            stopped = State()
            cut = State()

            reply_began = no_reply.to(generating) | stay(generating, generated) | never(stopped, cut)
            audio = (
                generated.to(generating, on="resume_clips")
                | stopped.to(cut, on="cut_after_all")
                | stay(no_reply, generating, cut)
            )
            started = stopped.to(cut, on="cut_after_all") | stay(no_reply, generating, generated, cut)
            audio_promised = stopped.to(cut, on="cut_after_all") | stay(no_reply, generating, generated, cut)
            generation_over = generating.to(generated, on="complete_clips") | stay(
                no_reply, generated, stopped, cut
            )
            message_ended = (
                stay(generating, generated, cond=when("text_only"), on="count_as_heard")
                | stay(generating, generated, on="end_clip")
                | stay(stopped, on="count_as_heard")
                | stay(cut, on="cut_clip")
                | never(no_reply)
            )
            next_message = generating.from_(generated, stopped, cut) | stay(no_reply, generating)
            reply_over = no_reply.from_(generating, generated, stopped, cut) | stay(no_reply)
            interruption = (
                stopped.from_(generating, generated, cond=when("text_only"))
                | generating.to(cut, on="cut_all")
                | generated.to(cut, on="cut_generated")
                | stay(no_reply, cond=when("unheard"), on="cut_all")
                | stay(no_reply, stopped, cut)
            )

        class player(State.Compound):
            all_heard = State(initial=True)
            unheard = State()

            audio = (
                all_heard.to(unheard, cond=GUARDS["wanted"], on=["pass_on", "report"])
                | stay(unheard, on="pass_on")
                | stay(all_heard)
            )
            started = (
                all_heard.to(unheard, cond=GUARDS["wanted"], on="report")
                | stay(all_heard, on="clear_server")
                | stay(unheard)
            )
            drained = unheard.to(all_heard, on="report") | stay(all_heard)
            player_timeout = (
                stay(unheard, cond=when("by_marks"), on="give_up_on_marks")
                | stay(unheard, on="catch_up")
                | never(all_heard)
            )
            interruption = unheard.to(all_heard, on="report") | stay(all_heard)

        class voice(State.Compound):
            unvoiced = State(initial=True)
            # Any unheard audio ends with this reply's.
            voiced = State()

            audio = unvoiced.to(voiced) | stay(voiced)
            started = unvoiced.to(voiced) | stay(voiced)
            reply_over = voiced.to(unvoiced) | stay(unvoiced)

        class barge_in(State.Compound):
            allowed = State(initial=True)
            forbidden = State()

            allow_barge_in = forbidden.to(allowed) | stay(allowed)
            forbid_barge_in = allowed.to(forbidden) | stay(forbidden)
            speech = stay(allowed, on=then(INTERRUPTION)) | stay(forbidden)
            speech_suspected = stay(allowed, cond=when("not generating"), on=then(INTERRUPTION)) | stay(
                allowed, forbidden
            )

        class call(State.Compound):
            text_only = State(initial=True)
            audio_to_come = State()
            has_audio = State()

            source_named = text_only.to(audio_to_come) | never(audio_to_come, has_audio)
            audio = has_audio.from_(text_only, audio_to_come) | stay(has_audio)
            started = has_audio.from_(text_only, audio_to_come) | stay(has_audio)
            audio_promised = has_audio.from_(text_only, audio_to_come) | stay(has_audio)

        class position(State.Compound):
            by_clock = State(initial=True)
            by_marks = State()

            mark = by_clock.to(by_marks, on="await_marks") | stay(by_marks)
            marks_stopped = by_marks.to(by_clock) | never(by_clock)
