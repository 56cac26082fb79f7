from statemachine import State

from .. import facts
from ..runtime.declaring import Chart, Event, never, stay, tell, then, when

SPEECH_DETECTED = Event("speech_detected")
SPEECH_ENDED = Event("speech_ended")
SPEECH_TIMEOUT = Event("speech_timeout")
SPEECH_BEGAN = Event("speech_began")
SOUND_BEGAN = Event("sound_began")
SPEECH_LASTED = Event("speech_lasted")
WORDS_WEIGHED = Event("words_weighed")
WORDS_ERASED = Event("words_erased")
UNMARKED_WORD = Event("unmarked_word")
ANNOUNCEMENT_CROSSED = Event("announcement_crossed")
TEXT_TYPED = Event("text_typed")
KEY_PRESSED = Event("key_pressed")
URGENT_WAITS = Event("urgent_waits")
APPLICATION_INTERRUPTS = Event("application_interrupts")
UNWANTED_REPLY = Event("unwanted_reply")
UNASKED_REPLY = Event("unasked_reply")
AUDIO_UNREAD = Event("audio_unread")
PROTECTED_SENT = Event("protected_sent")
ATTEMPT_OVER = Event("attempt_over")
TOOL_CALL = Event("tool_call")
POLL = Event("poll")

GUARDS = {
    "a barge-in before any audio": when(
        ~facts.PROTECTED, facts.REPLY_UNVOICED, ~facts.AUDIO_UNHEARD, facts.ENOUGH_WORDS
    ),
    "a barge-in": when(~facts.PROTECTED, facts.REPLY_TO_STOP, facts.ENOUGH_WORDS),
    "only the model is in the way": when(
        facts.CONNECTED,
        ~facts.RENEWING,
        ~facts.PROTECTED,
        ~facts.NOTIFICATIONS_PAUSED,
        ~facts.CLOSING,
        ~facts.ANSWERING_OFF,
        ~facts.USER_SPEAKING,
        ~facts.KEYS_PENDING,
        ~facts.SPEECH_UNDECIDED,
        ~facts.TOOL_BLOCKING,
    ),
}


class InterruptionChart(Chart):
    """Every cause for which turnkeeper stops a reply, and what each cause stops.

    `speech_began` is the provider's voice detection, and `sound_began` is speech that is too short to cut, or
    that only the application hears. With a stateless model, speech pauses the reply, and `words_weighed`
    decides after each input. `unmarked_word` is the user's first word on a provider that marks no turns.

    A notification with `interruptible=False` mutes the microphone. Meanwhile speech cuts nothing, and high
    priority waits. A tool may take long, so a tool call unmutes once the audio before the call is heard.
    """

    named_guards = GUARDS

    class interruption(State.Parallel):
        class speech(State.Compound):
            quiet = State(initial=True)
            brief = State()
            lasting = State()

            speech_detected = quiet.to(brief, cond=when(facts.SPEECH_MUST_LAST), on="start_timer") | stay(
                quiet, brief, lasting
            )
            speech_ended = brief.to(quiet, on="stop_timer") | lasting.to(quiet) | stay(quiet)
            speech_timeout = brief.to(lasting, on=then(SPEECH_LASTED)) | never(quiet, lasting)

        class causes(State.Compound):
            ready = State(initial=True)

            speech_began = (
                stay(ready, cond=when(facts.SPEECH_MUST_LAST), on=then(SOUND_BEGAN))
                | stay(ready, cond=when(facts.PROTECTED))
                | stay(ready, cond=when(facts.SPEECH_IS_WEIGHED), on=tell("PauseForSpeech"))
                | stay(ready, on=tell("CutForSpeech"))
            )
            sound_began = stay(
                ready,
                cond=when(facts.REPLY_UNBEGUN, ~facts.PROTECTED, ~facts.SPEECH_IS_WEIGHED),
                on=tell("CancelForSpeech"),
            ) | stay(ready)
            speech_lasted = (
                stay(ready, cond=when(facts.PROTECTED))
                | stay(ready, cond=when(facts.SPEECH_IS_WEIGHED), on=tell("PauseForSpeech"))
                | stay(ready, cond=when(~facts.SERVER_ANSWERS_SPEECH), on=tell("CutForSpeech"))
                | stay(ready, cond=when(facts.SERVER_CANCELS), on=tell("Interrupt"))
                | stay(ready, on=tell("StopPlayer"))
            )
            words_weighed = (
                stay(
                    ready,
                    cond=GUARDS["a barge-in before any audio"],
                    on=[tell("BargeIn"), tell("CancelForSpeech")],
                )
                | stay(ready, cond=GUARDS["a barge-in"], on=[tell("BargeIn"), tell("CutForSpeech")])
                | stay(ready)
            )
            words_erased = stay(
                ready, cond=when(facts.REPLY_UNVOICED, ~facts.NOTIFICATION_TAKEN), on=tell("CancelUnvoiced")
            ) | stay(ready)
            unmarked_word = stay(
                ready, cond=when(facts.RECORDING_PLAYING, ~facts.PROTECTED), on=tell("CutRecording")
            ) | stay(ready)
            announcement_crossed = stay(
                ready, cond=when(facts.SPEECH_HAS_LASTED, ~facts.PROTECTED), on=tell("Interrupt")
            ) | stay(ready)
            text_typed = stay(ready, cond=when(~facts.PROTECTED), on=tell("CutForText")) | stay(ready)
            key_pressed = stay(ready, cond=when(~facts.PROTECTED), on=tell("CutForKey")) | stay(ready)
            urgent_waits = stay(
                ready, cond=GUARDS["only the model is in the way"], on=tell("Overruled")
            ) | stay(ready)
            application_interrupts = stay(ready, on=tell("Interrupt"))
            unwanted_reply = stay(ready, on=tell("StopReply"))
            unasked_reply = stay(
                ready,
                cond=when(facts.LEAVING, ~facts.ANSWER_OPEN, ~facts.AUDIO_UNHEARD),
                on=tell("StopReply"),
            ) | stay(ready)
            audio_unread = stay(ready, on=tell("CutAudio"))

        class protection(State.Compound):
            unmuted = State(initial=True)
            muted = State()
            after_call = State()

            protected_sent = unmuted.to(muted) | never(muted, after_call)
            attempt_over = unmuted.from_(muted, after_call) | stay(unmuted)
            tool_call = muted.to(after_call) | stay(unmuted, after_call)
            poll = (
                stay(muted, after_call, cond=when(~facts.ON_AIR), on=then(ATTEMPT_OVER))
                | after_call.to(unmuted, cond=when(~facts.AUDIO_UNHEARD))
                | stay(unmuted, muted, after_call)
            )
