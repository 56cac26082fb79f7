"""The providers that come with turnkeeper, one a module. Each is imported when it is first used."""

import importlib
from functools import cache
from weakref import WeakValueDictionary

from .. import checks
from ..errors import ArgumentValueError
from ..options import HOLDING, Options
from ..provider import Provider, Traits
from .base import Service

NAMES = ("gemini", "openai", "xai")
SERVICES = (*NAMES, "gpt-live")
SHIPPED = (*SERVICES, "cascade")
_IN_USE: WeakValueDictionary[int, Provider] = WeakValueDictionary()


def load(given: str | type[Provider] | Provider) -> type[Provider]:
    given = type(given) if isinstance(given, Provider) else given
    if isinstance(given, type) and issubclass(given, Provider):
        _check_class(given)
        return given
    if not isinstance(given, str):
        raise checks.wrong_type("provider", "a str, or a subclass of Provider or an instance of one", given)
    checks.identifier("provider", given)
    if given not in SHIPPED:
        raise ArgumentValueError(f"provider must be one of {', '.join(SHIPPED)}, not {given!r}")
    provider: type[Provider] = importlib.import_module(f"{__name__}.{given.replace('-', '_')}").PROVIDER
    return provider


@cache
def services() -> list[type[Service]]:
    """GPT-Live comes first, since OpenAI's other protocol would take its events too."""
    return [each for each in map(load, ("gpt-live", *NAMES)) if issubclass(each, Service)]


def _check_class(given: type[Provider]) -> None:
    traits = given.traits
    if not isinstance(traits, Traits):
        raise checks.wrong_type(f"{given.__name__}.traits", "Traits", traits)
    checks.identifier(f"{given.__name__}.name", given.name)
    for name in sorted(given.__abstractmethods__):
        raise checks.wrong_type(f"{given.__name__}.{name}", "a method", None)
    for name in Traits._fields[:-1]:
        checks.flag(name, getattr(traits, name))
    for holds, rule in (
        (traits.answers_speech or traits.requests, "answers_speech=False needs requests=True"),
        (traits.remembers or not traits.answers_speech, "remembers=False needs answers_speech=False"),
        (traits.remembers or traits.cancels, "remembers=False needs cancels=True"),
        (not (traits.batches_results and traits.requests), "batches_results=True rules out requests"),
        (traits.ids or not traits.truncates, "truncates=True needs ids=True"),
        (
            traits.marks_turns or not (traits.ids or traits.requests or traits.cancels or traits.loses_ends),
            "marks_turns=False rules out ids, requests, cancels and loses_ends",
        ),
    ):
        if not holds:
            raise ArgumentValueError(f"the traits of {given.name} contradict each other: {rule}")


def instance_for(given: str | type[Provider] | Provider, options: Options) -> Provider:
    """An instance keeps the state of one call, so it is not shared."""
    kind = suited_to(load(given), options)
    if not isinstance(given, Provider):
        return kind()
    if _IN_USE.get(id(given)) is given:
        raise ArgumentValueError(f"this {given.name} belongs to another conversation; make one for each call")
    _IN_USE[id(given)] = given
    return given


def why_no_hold(traits: Traits, options: Options) -> str | None:
    """What a conversation lacks, if it cannot hold a reply."""
    if traits.remembers:
        return 'a provider that remembers nothing, such as "cascade": a server cannot hold a reply back'
    if not traits.ids:
        return "a provider with ids=True, to tell its utterances apart"
    return (
        None if options.gives_audio else 'playback="auto", "reported" or "realtime", to hold the audio back'
    )


def suited_to(provider: type[Provider], options: Options) -> type[Provider]:
    """Raises if an option is not for this provider."""
    if options.playback == "provider" and not provider.traits.plays_audio:
        raise ArgumentValueError(
            f'playback="provider" is for OpenAI over WebRTC or SIP; {provider.name.title()} plays no audio'
        )
    for name, default in HOLDING.items():
        is_off = default is None and not getattr(options, name)
        if (
            not is_off
            and getattr(options, name) != default
            and (lack := why_no_hold(provider.traits, options))
        ):
            raise ArgumentValueError(f"{name} needs {lack}")
    if options.portable_prompts and provider.traits.remembers:
        raise ArgumentValueError(f"portable_prompts is for a cascade: {provider.name} is sent no prompts")
    if not options.realtime_text:
        return provider
    from .gemini import Gemini, RealtimeText

    if provider is not Gemini:
        raise ArgumentValueError("realtime_text is an option for Gemini only")
    return RealtimeText


def protocol_of(name: str) -> str:
    """Providers of one protocol share their options and events."""
    return "openai" if name == "xai" else name
