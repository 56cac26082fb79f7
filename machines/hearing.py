from statemachine import State

from .runtime.declaring import Chart, Event, all_of, never, stay, then

REPLY_BEGAN = Event("reply_began")
GENERATION_OVER = Event("generation_over")
MESSAGE_ENDED = Event("message_ended")
NEXT_MESSAGE = Event("next_message")  # a cut of the last one does not silence it
REPLY_OVER = Event("reply_over")
AUDIO = Event("audio")
STARTED = Event("started")  # the server has begun to play
DRAINED = Event("drained")
PLAYER_TIMEOUT = Event("player_timeout")
SPEECH = Event("speech")
SPEECH_SUSPECTED = Event("speech_suspected")  # the provider will say whether it stops generating
ALLOW_BARGE_IN = Event("allow_barge_in")
FORBID_BARGE_IN = Event("forbid_barge_in")
INTERRUPTION = Event("interruption")


class HearingChart(Chart):
    """Whether the caller has heard all the audio so far, and what cuts it. It runs with `playback=`.

    An interruption is a cut while audio is unheard or a reply is under way. It stops the audio once,
    and what is yet to come of that reply is dropped. The user's speech is an interruption, unless the
    session forbids that, or the provider is still generating and will decide for itself.
    """

    class hearing(State.Parallel):
        class reply(State.Compound):
            no_reply = State(initial=True)
            generating = State()
            generated = State()
            cut = State()

            reply_began = no_reply.to(generating) | stay(generating, generated) | never(cut)
            audio = generated.to(generating, on="resume_clips") | stay(no_reply, generating, cut)
            generation_over = generating.to(generated, on="complete_clips") | stay(no_reply, generated, cut)
            message_ended = (
                stay(generating, generated, on="end_clip") | stay(cut, on="cut_clip") | never(no_reply)
            )
            next_message = generating.from_(generated, cut) | stay(no_reply, generating)
            reply_over = no_reply.from_(generating, generated, cut) | stay(no_reply)
            interruption = (
                generating.to(cut, on="cut_all")
                | generated.to(cut, on="cut_generated")
                | stay(no_reply, cond=all_of("unheard"), on="cut_all")
                | stay(no_reply, cut)
            )

        class player(State.Compound):
            all_heard = State(initial=True)
            unheard = State()

            audio = (
                all_heard.to(unheard, cond=all_of("not cut"), on=["pass_on", "report"])
                | stay(unheard, on="pass_on")
                | stay(all_heard)
            )
            started = (
                all_heard.to(unheard, cond=all_of("not cut"), on="report")
                | stay(all_heard, on="clear_server")
                | stay(unheard)
            )
            drained = unheard.to(all_heard, on="report") | stay(all_heard)
            player_timeout = stay(unheard, on="catch_up") | never(all_heard)
            interruption = unheard.to(all_heard, on="report") | stay(all_heard)

        class voice(State.Compound):
            unvoiced = State(initial=True)
            voiced = State()  # so the last unheard audio, if any, is this reply's

            audio = unvoiced.to(voiced) | stay(voiced)
            started = unvoiced.to(voiced) | stay(voiced)
            reply_over = voiced.to(unvoiced) | stay(unvoiced)

        class barge_in(State.Compound):
            allowed = State(initial=True)
            forbidden = State()

            allow_barge_in = forbidden.to(allowed) | stay(allowed)
            forbid_barge_in = allowed.to(forbidden) | stay(forbidden)
            speech = stay(allowed, on=then(INTERRUPTION)) | stay(forbidden)
            speech_suspected = stay(allowed, cond=all_of("not generating"), on=then(INTERRUPTION)) | stay(
                allowed, forbidden
            )
