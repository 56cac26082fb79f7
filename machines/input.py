from statemachine import State

from .chart import Chart, all_of, never, stay


class InputChart(Chart):
    """The user's utterance: which source's text counts, and when it may no longer change.

    The provider's own transcript is provisional. An authoritative one replaces it and is never
    replaced by it, so the order of arrival does not matter. Finalizing before the turn ends locks
    the utterance against its own stragglers; only another utterance id, or the flush, opens the next.
    Text that was only displayed is used when a recovery finds nothing better.
    """

    class input(State.Parallel):
        class rank(State.Compound):
            empty = State(initial=True)
            provisional = State()
            authoritative = State()
            locked = State()

            provider_text = (
                empty.to(provisional, on="replace")
                | stay(provisional, on="extend")
                | stay(authoritative, locked)
            )
            provider_space = stay(provisional, on="pad") | stay(empty, authoritative, locked)
            provider_whole = (
                provisional.from_(empty, provisional, on="replace") | stay(locked) | never(authoritative)
            )
            same_utterance = (
                authoritative.from_(empty, provisional, on=["note_id", "replace"])
                | stay(authoritative, on="extend_and_note_id")
                | stay(locked)
            )
            utterance_space = stay(authoritative, on="pad") | stay(empty, provisional, locked)
            new_utterance = (
                stay(authoritative, on=["finalize_previous", "note_id", "replace"])
                | locked.to(authoritative, on=["note_id", "replace"])
                | never(empty, provisional)
            )
            flush_input = (
                provisional.to(locked, on="finalize_provisional")
                | authoritative.to(locked, on=["lock_id", "finalize_authoritative"])
                | stay(empty, locked)
            )
            recover = (
                empty.to(locked, cond=all_of("shown"), on=["adopt_display", "finalize_provisional"])
                | provisional.to(locked, on="finalize_provisional")
                | authoritative.to(locked, on=["lock_id", "finalize_authoritative"])
                | stay(empty, locked)
            )
            seal = (
                empty.to(locked)
                | provisional.to(locked, on="finalize_provisional")
                | authoritative.to(locked, on="finalize_authoritative")
                | never(locked)
            )
            flush = (
                provisional.to(empty, on="finalize_provisional")
                | authoritative.to(empty, on=["finalize_authoritative", "forget_ids"])
                | locked.to(empty, on="forget_ids")
                | stay(empty)
            )

        class display(State.Compound):
            blank = State(initial=True)
            shown = State()

            display_text = (
                blank.to(shown, cond=all_of("not locked"), on="start_display")
                | stay(blank)
                | stay(shown, on="extend_display")
            )
            display_space = stay(shown, on="pad_display") | stay(blank)
            flush_input = shown.to(blank) | stay(blank)
            recover = shown.to(blank) | stay(blank)
            flush = shown.to(blank) | stay(blank)
