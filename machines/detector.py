from statemachine import State

from .runtime.declaring import Chart, Event, stay

EXPECT_EXTERNAL = Event("expect_external")
APPLICATION_STARTED = Event("application_started")
APPLICATION_STOPPED = Event("application_stopped")
PROVIDER_STARTED = Event("provider_started")
PROVIDER_STARTED_SOON = Event("provider_started_soon")  # just after the application heard speech end
INTERRUPTED = Event("interrupted")


class DetectorChart(Chart):
    """Whose voice detection marks where utterances begin and end.

    Once the provider has signalled speech, only its signals count, because they share a clock with its
    transcripts. Until then the application's are a hint; with an external STT, which needs a turn id
    for each utterance, they are the marks. The application hears speech before the provider does, so a
    first signal or an interruption that follows its marks may be of the same utterance.
    """

    hints = State(initial=True)
    application = State()
    provider = State()

    expect_external = hints.to(application) | stay(application, provider)
    application_started = (
        stay(hints, on="suspect_speech") | stay(application, on="mark_start") | stay(provider)
    )
    application_stopped = stay(hints, application, on="mark_end") | stay(provider)
    provider_started = provider.from_(hints, application, provider, on="mark_start")
    provider_started_soon = application.to(provider, on=["confirm_speech", "mark_start"]) | provider.from_(
        hints, provider, on="mark_start"
    )
    interrupted = stay(hints, provider, on="end_question") | stay(application)
