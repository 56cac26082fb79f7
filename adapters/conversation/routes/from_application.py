"""The inputs that concern more than one part. `Settle` follows every input that did more than add text."""

ROUTES = {
    "Settle": [
        "protection.follow(announcer.is_on_air(), listener.all_heard())",
        "briefing.release() if not seeds_interrupt and briefing.waiting and renewal is same_session",
        "then Poll",
        "then Urgent if cancels and announcer.backlog.waiting and announcer.is_pressed()",
        "renewal.follow(delivery.is_at_rest(), history.has_transcripts())",
        "silence.follow(delivery.nothing_is_open())",
        "reporter.report()",
    ],
    "Typed(text)": [
        "generation.end_if_played()",
        "speakers <- stop if not remembers and response is awaited",  # it would come after this, unaware
        "slot = history.add_typed(text)",
        "then UserGotIn if not requests",
        "announcer <- unanswered if not requests",  # a protected one too, since the text will stop it
        "then UserIsThere if requests",
        "tools.move_on() if not remembers",
        "item = outbox.new_id()",
        "placement.name_typed(slot, item) if ids",
        "then SayTyped(slot.id, text, item)",
    ],
    "SayTyped(message_id, text, item)": [
        "parked = renewal.is_under_way()",
        "handover.give_heard() if not parked",
        "briefing.release() if not parked",
        "outbox.say_typed(message_id, text, item, parked)",
        "then Prompted(item) if not parked",
    ],
    "ApplicationSpeech": [
        "then UserSpoke",
        "then SpeechBegan if not answers_speech",
        "stopwatch.reset() if speakers is quiet",
        "detector <- application_started",
        "speakers <- application_speech",
    ],
    "ApplicationQuiet": [
        "generation.user_finished() if loses_ends and speakers is application_hears",
        "stopwatch.start() if speakers is application_hears and speakers is not answering",
        "detector <- application_stopped",
        "speakers <- application_quiet",
    ],
    "Interrupt": [
        "placement <- reply_over if not marks_turns and generation.is_whole() and listener.all_heard()",
        "speakers <- stop if cancels",
        "then Cut",
        "history.flag_replies()",
        "announcer <- cut",
        "floor <- stay_on",
    ],
    "SendEnded": ["session <- send_ended", "floor <- way_cleared"],
    "Disconnect(unsent)": [
        "renewal <- socket_gone",
        "generation <- socket_gone if generation.is_whole()",
        "outbox.take_back(unsent) if unsent",
        "session <- disconnect",
    ],
    "Rejected": [
        "generation <- socket_gone if generation.is_whole()",
        "announcer <- rejected",
        "session <- disconnect",
    ],
    "BetweenSockets": ["then Disconnect(0)", "then LeaveSocket"],  # again, for what came in after the drop
    "Restore": [
        "then BetweenSockets",
        "handover.restore()",
        "requester <- restored",
        "floor <- unwant_reply if requests",
        "requester.prompt(*outbox.typed_items()) if outbox.typed_items()",
    ],
    "CarryOn(resumed)": [
        "then Restore if not resumed",
        "then BetweenSockets if resumed",
        "handover.resume() if resumed",
        "floor <- want_reply if session is cut_off and not outbox.asks() and history.ends_with_question()",
        "session <- connect",
    ],
    "StartAfresh": [
        "then BetweenSockets",
        "handover.brief()",
        "requester.prompt(*outbox.typed_items()) if outbox.typed_items()",
        "session <- connect",
    ],
    "Close": [
        "placement <- reply_over if not marks_turns and generation.is_whole()",
        "generation.end_if_played()",
        "listener.interrupt(history.under_way())",
        "listener.stop_waiting()",
        "session <- close",
    ],
}
