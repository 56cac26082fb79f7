"""The facts about the whole call that a guard may read. `conversation/facts.py` says what each means."""

from .runtime.declaring import Fact

# The user.
USER_SPEAKING = Fact("user_speaking")
TURN_OPEN = Fact("turn_open")
WORDS_ARE_IN = Fact("words_are_in")
TRANSCRIPTS_MISSING = Fact("transcripts_missing")
USER_MAY_GO_ON = Fact("user_may_go_on")
THINKING_AHEAD = Fact("thinking_ahead")
KEYS_PENDING = Fact("keys_pending")

# The agent.
AGENT_BUSY = Fact("agent_busy")
REPLY_DUE = Fact("reply_due")
REPLY_TO_STOP = Fact("reply_to_stop")
REPLY_UNVOICED = Fact("reply_unvoiced")
REPLY_UNBEGUN = Fact("reply_unbegun")
TOOL_BLOCKING = Fact("tool_blocking")

# What the caller hears.
AUDIO_UNHEARD = Fact("audio_unheard")
AUDIO_PLAYING = Fact("audio_playing")
IN_LAST_SECOND = Fact("in_last_second")
RECORDING_PLAYING = Fact("recording_playing")
TRUNCATION_AWAITED = Fact("truncation_awaited")

# Interruptions.
PROTECTED = Fact("protected")
SPEECH_MUST_LAST = Fact("speech_must_last")
SPEECH_HAS_LASTED = Fact("speech_has_lasted")
SPEECH_IS_WEIGHED = Fact("speech_is_weighed")
SPEECH_UNDECIDED = Fact("speech_undecided")
ENOUGH_WORDS = Fact("enough_words")
REASON_TO_HOLD = Fact("reason_to_hold")

# What is owed.
ANSWER_POSTPONED = Fact("answer_postponed")
UNANSWERED = Fact("unanswered")
ANSWER_ON_ITS_WAY = Fact("answer_on_its_way")
ATTEMPTS_LEFT = Fact("attempts_left")
TOOL_LOOP = Fact("tool_loop")
ANSWER_OPEN = Fact("answer_open")
ANSWER_TO_COME = Fact("answer_to_come")
ANSWERING_OFF = Fact("answering_off")
REPLY_WANTED = Fact("reply_wanted")
TEXT_PARKED = Fact("text_parked")

# Notifications.
ANNOUNCING = Fact("announcing")
NOTIFICATION_TAKEN = Fact("notification_taken")
ANNOUNCEMENT_AUDIBLE = Fact("announcement_audible")
ON_AIR = Fact("on_air")
SAY_IS_NEXT = Fact("say_is_next")
NOTIFICATIONS_PAUSED = Fact("notifications_paused")
URGENT_GOES_FIRST = Fact("urgent_goes_first")

# The session.
CONNECTED = Fact("connected")
SENDING = Fact("sending")
RENEWING = Fact("renewing")
CLOSING = Fact("closing")
LEAVING = Fact("leaving")
AT_REST = Fact("at_rest")
NOTHING_IS_OPEN = Fact("nothing_is_open")
ONLY_SOUND_IS_OPEN = Fact("only_sound_is_open")

# The provider.
SERVER_ANSWERS_SPEECH = Fact("server_answers_speech")
SERVER_CANCELS = Fact("server_cancels")
BESIDE_HOST = Fact("beside_host")

NOBODY_IS_DUE = (
    ~USER_SPEAKING,
    ~KEYS_PENDING,
    ~TURN_OPEN,
    ~AGENT_BUSY,
    ~REPLY_DUE,
    ~TOOL_BLOCKING,
    CONNECTED,
)
"""Nobody is speaking or expected to, so we may."""
